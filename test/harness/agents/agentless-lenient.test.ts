import { expect, test } from "vitest";
import { applyEdits, editsIn } from "../../../harness/agents/agentless/edits.ts";
import { completePath, lenientEditsIn } from "../../../harness/agents/agentless/lenient.ts";
import { loadAgent } from "../../../harness/agents/table.ts";
import { BUG, CURE, editOf, sampleRun, say } from "../../support/agents.ts";

const TEXT = "LIMIT = 1\n\ndef f(x):\n    if x:\n        return 1\n    return 1\n";
const shown = new Map([["pkg/m.py", TEXT]]);
const unfenced = (edit) => edit.replace(/^```.*$/gm, "");
const textAfter = (edits) => applyEdits(edits, shown).get("pkg/m.py");

test.each([
  ["no fence", unfenced(editOf("pkg/m.py", "LIMIT = 1", "LIMIT = 2")), TEXT.replace("= 1", "= 2")],
  [
    "another fence",
    editOf("pkg/m.py", "LIMIT", "MAX").replace("python", "diff"),
    TEXT.replace("LIMIT", "MAX"),
  ],
  ["no top folder", editOf("m.py", "LIMIT = 1", "LIMIT = 2"), TEXT.replace("= 1", "= 2")],
  ["a made-up path", editOf("pkg/limits.py", "LIMIT = 1", "LIMIT = 2"), TEXT.replace("= 1", "= 2")],
  ["too much indentation", editOf("pkg/m.py", "    LIMIT = 1", "    LIMIT = 2"), TEXT.replace("= 1", "= 2")],
  ["part of a line, indented", editOf("pkg/m.py", "    f(x)", "    f(x=0)"), TEXT.replace("(x)", "(x=0)")],
  [
    "too little indentation",
    editOf("pkg/m.py", "if x:\n    return 1", "x += 1\n\nif x:\n    return 2"),
    "LIMIT = 1\n\ndef f(x):\n    x += 1\n\n    if x:\n        return 2\n    return 1\n",
  ],
])("an edit with %s applies only when lenient", (_, reply, text) => {
  expect(textAfter(editsIn(reply))).toBeUndefined();
  expect(textAfter(lenientEditsIn(reply, shown))).toBe(text);
});

test("an edit whose lines stand at two depths is not moved to either", () => {
  const reply = editOf("pkg/m.py", "            return 1", "            return 2");
  expect(textAfter(lenientEditsIn(reply, shown))).toBeUndefined();
});

test("an edit goes to no other file if it names a shown one, or fits two", () => {
  const changed = (path, files) =>
    applyEdits(lenientEditsIn(editOf(path, "LIMIT", "MAX"), files), files).size;
  expect(changed("pkg/n.py", new Map([...shown, ["pkg/n.py", "pass\n"]]))).toBe(0);
  expect(changed("pkg/limits.py", new Map([...shown, ["pkg/n.py", TEXT]]))).toBe(0);
});

test.each([
  ["sub/b.py", "pkg/sub/b.py"],
  ["pkg/b.py", "pkg/sub/b.py"],
  ["sub/pkg/b.py", "sub/pkg/b.py"],
  ["a.py", "a.py"],
  ["ub/b.py", "ub/b.py"],
  ["c.py", "c.py"],
])("the name %s stands for %s", (name, path) => {
  expect(completePath(name, ["a.py", "pkg/a.py", "pkg/c.py", "pkg/sub/b.py", "pkg/sub/c.py"])).toBe(path);
});

test("lenient is true or false", async () => {
  await expect(loadAgent("agentless:lenient=maybe")).rejects.toThrow("expected true or false");
});

test("a small model is asked to be brief, and resolves a task despite a short path and no fence", async () => {
  const path = "dates/months.py";
  const prompts = [];
  const script = ({ messages: [{ content }] }) => {
    prompts.push(content);
    return say(content.includes("<tree>") ? path : unfenced(editOf(path, BUG, CURE)));
  };
  const { trial } = await sampleRun(script, {
    agent: "agentless:lenient=true:brief=true",
    retriever: "none",
  });
  expect(prompts.join()).toMatch(/code block alone.*in one sentence/s);
  expect(trial).toMatchObject({ outcome: "resolved", episode: { rounds: 2, format_errors: 0 } });
});
