import { createRequire } from "node:module";

/** It is slow to load, and most runs read no XML. */
const library = (): typeof import("fast-xml-parser") => createRequire(import.meta.url)("fast-xml-parser");

/** An element without its text, which no test report needs for a verdict. */
export interface XmlElement {
  readonly name: string;
  readonly attributes: ReadonlyMap<string, string>;
  readonly children: readonly XmlElement[];
}

type ParsedNode = Record<string, unknown> & { ":@"?: Record<string, string> };

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/** The document, as an element with no name. Null if it cannot be read at all. */
export function readXml(text: string): XmlElement | null {
  // The library would expand entities that the document defines, and stop at a quota of the ordinary ones.
  const options = { preserveOrder: true, ignoreAttributes: false, processEntities: false, trimValues: false };
  const { XMLParser } = library();
  try {
    return elementOf("", new XMLParser({ ...options, parseTagValue: false }).parse(text));
  } catch {
    return null;
  }
}

/** Whether a strict parser, such as Python's, would take it. */
export function isWellFormed(text: string): boolean {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: XML forbids them, and the library does not check
  return !/[\x00-\x08\x0b\x0c\x0e-\x1f]/.test(text) && library().XMLValidator.validate(text) === true;
}

/** The elements of one name at any depth, in the document's order. */
export function descendants({ children }: XmlElement, name: string): XmlElement[] {
  return children.flatMap((child) => [...(child.name === name ? [child] : []), ...descendants(child, name)]);
}

function elementOf(name: string, nodes: ParsedNode[], attributes: Record<string, string> = {}): XmlElement {
  const children = nodes.flatMap(({ ":@": own, ...node }) =>
    Object.entries(node).flatMap(([tag, inner]) => (Array.isArray(inner) ? elementOf(tag, inner, own) : [])),
  );
  const entries = Object.entries(attributes).map(
    ([key, value]) => [key.slice("@_".length), decode(value)] as const,
  );
  return { name, attributes: new Map(entries), children };
}

function decode(attribute: string): string {
  return attribute
    .replace(/[\t\n]/g, " ")
    .replace(
      /&(?:(amp|lt|gt|quot|apos)|#(\d+|x[\da-fA-F]+));/g,
      (_, name: string | undefined, code: string) =>
        name ? (ENTITIES[name] ?? "") : String.fromCodePoint(Number(`0${code}`)),
    );
}
