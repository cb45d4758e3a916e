import type { Document } from "yaml";
import { InputError, messageOf } from "../errors.ts";
import { checkLimit } from "../limits.ts";
import { readText } from "./text.ts";

interface YamlOptions {
  /** With `failsafe`, every value stays text. */
  readonly schema?: "core" | "failsafe";
  /** May change the document before it becomes plain data. */
  edit?(document: Document): void;
}

/** A user's YAML file as plain data with no cycle, or null if it holds nothing. `what` names it in messages. */
export async function readYaml(
  path: string,
  what: string,
  { schema = "core", edit }: YamlOptions = {},
): Promise<unknown> {
  const text = await readText(path, what, "settings");
  const { isAlias, isCollection, parseDocument, visit } = await import("yaml");
  try {
    const document = parseDocument(text, { schema, logLevel: "error" });
    visit(document, (_, node, parents) => {
      const around = parents.filter(isCollection);
      checkLimit("nesting", around.length, `The ${what} ${path}`);
      if (isAlias(node) && around.some(({ anchor }) => anchor === node.source))
        throw new InputError(
          `${path}: *${node.source} is inside the value that it stands for. Write it out.`,
        );
    });
    if (document.errors[0]) throw document.errors[0];
    edit?.(document);
    return document.toJS();
  } catch (error) {
    if (error instanceof InputError) throw error;
    const pasted = /\u00a0|^```/m.test(text) ? " Remove its non-breaking spaces and ``` lines." : "";
    throw new InputError(`${path} is not valid YAML: ${messageOf(error).split(/:?\n/)[0]}.${pasted}`);
  }
}
