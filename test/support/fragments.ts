// Pieces from which random logs and patches are made. Plain random bytes would never reach a parser's branches.

export const LOG_FRAGMENTS = [
  ...["PASSED", "FAILED", "SKIPPED", "ERROR", "XFAIL", "FAIL"].flatMap((word) => [
    word,
    `\n${word} `,
    ` ${word}`,
  ]),
  ..."\n\n\n   \t\r\x1c\x85\xa0\u2028\ufeff[]/*_:.01\u0663ab",
  ...["\nFAIL: ", "\nERROR: ", " - ", "[3]", "[/a/b]", "\x1b[32m", "MouseButton.LEFT", "__proto__"],
  ...[
    "\ntest_a",
    " ok",
    " F",
    " E",
    ".py:",
    " ... ",
    " ...",
    "... ",
    "ok",
    "\nok",
    "\nok\n",
    " OK",
    "skipped",
  ],
  ...["Testing against Django installed in ", "Internal Server Error: /"].flatMap((text) => [
    text,
    ` ... ${text}`,
  ]),
  ...[" silenced).", " silenced).\nok\n", "/\nok\n", " ... System check identified no issues (0 silenced)"],
  "\nApplying sites.0002_alter_domain_unique...test_no_migrations",
  "--version is equivalent to version",
];

export const PATCH_FRAGMENTS = [
  ...[
    "diff --git a/x b/x",
    "diff --git ",
    "--- a/x",
    "+++ b/y",
    "--- /dev/null",
    "+++ /dev/null",
    "new file mode",
  ]
    .concat("rename from ", "rename to ", "@@ -1,2 +1,2 @@", "@@ -0,0 +1 @@", "@@ -999999999,999999999 +1 @@")
    .concat("@@ -", "+a", "-b", " c", "\\ No newline at end of file", "Binary files ")
    .map((line) => `\n${line}`),
  ...['"', '"a/\\303\\251"', "\\", " b/", " ", "\t", "\r", "\n"],
];
