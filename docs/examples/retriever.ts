// Lists the Python files whose name the issue mentions.
//
//     bench retrieve --dataset sample --retriever module:path=docs/examples/retriever.ts

import { readdir } from "node:fs/promises";
import { basename } from "node:path";

export default async function retrieve(request: {
  problem_statement: string;
  checkout: string;
}): Promise<string[]> {
  const words = new Set(request.problem_statement.toLowerCase().match(/\w+/g));
  const paths = await readdir(request.checkout, { recursive: true });
  return paths.filter((path) => path.endsWith(".py") && words.has(basename(path, ".py"))).sort();
}
