import { expect, test } from "vitest";
import { keysIn, withoutKeys } from "../../io/secrets.ts";

test.each([
  ["https://host/mcp?exaApiKey=sesame&top=5", "sesame"],
  ["npx mcp-remote 'https://host/s/fc-0123456789abcdef0123/mcp'", "fc-0123456789abcdef0123"],
  ["postgres://me:sesame@host/db", "me:sesame"],
  ["MY_API_KEY=sk-sesame python3 main.py", "sk-sesame"],
  ['serve --access-token "sk-sesame" {dir}', "sk-sesame"],
])("the key in %s is hidden", (text, key) => {
  expect(keysIn(text)).toEqual([key]);
  expect(withoutKeys(text).replace(/\*{3}[a-f\d]*/, key)).toBe(text);
  expect(withoutKeys(text)).not.toContain(key);
});

test.each([
  "http://localhost:8700/search?keyword=invoices&max_tokens=512&model=jina-embeddings-v2-base-code",
  "MY_KEY=$OTHER_KEY serve --sort-key name --key-file ./secret.pem",
])("%s holds none", (text) => {
  expect(withoutKeys(text)).toBe(text);
});

test("what may be a commit rather than a key still tells two addresses apart", () => {
  const [a, b] = ["a", "b"].map((digit) => withoutKeys(`https://host/${`${digit}1`.repeat(20)}/search`));
  expect(a).not.toBe(b);
});
