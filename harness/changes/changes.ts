import { z } from "zod";
import { InputError } from "../../io/errors.ts";
import { hashOf } from "../../io/hash.ts";
import { readText } from "../../io/read/text.ts";
import type { ArmIdentity } from "../../records/arm.ts";
import type { Agent } from "../agents/agent.ts";
import { type FolderFile, readFolder } from "./folder.ts";
import { readSkills, type SkillFolder } from "./skills.ts";

/** Raise it when the same content would reach an agent differently. */
const VERSION = 1;

const path = z.coerce.string().trim().min(1).optional();

/** An arm's options that name a file or a folder. */
export const FileOptions = z.object({ prompt: path, instructions: path, skills: path, copy: path });
type FileOptions = z.infer<typeof FileOptions>;

/** Their content, as JSON. It is read once, so that an edit during the run changes no trial. */
export interface FileChanges {
  readonly prompt?: string;
  /** Empty for `instructions=none`. */
  readonly instructions?: string;
  readonly skills?: readonly SkillFolder[];
  readonly copy?: readonly FolderFile[];
}

export async function readChanges({ prompt, instructions, skills, copy }: FileOptions): Promise<FileChanges> {
  return {
    ...(prompt && { prompt: await readWords(prompt, "prompt") }),
    ...(instructions && {
      instructions: /^none$/i.test(instructions) ? "" : await readWords(instructions, "instructions"),
    }),
    ...(skills && { skills: await readSkills(skills) }),
    ...(copy && { copy: await readFolder(copy, "copy") }),
  };
}

/** Each change as the hash of its content, so that where a file lies is no part of the arm. */
export function identityOf(changes: FileChanges): NonNullable<ArmIdentity["changes"]> {
  return Object.fromEntries(
    Object.entries(changes).map(([option, content]) => [
      option,
      content === "" ? "none" : hashOf([VERSION, content]).slice(0, 16),
    ]),
  );
}

/** Refuses a change that this agent would never see, since the arm would be paid for and be the baseline. */
export function checkChanges(changes: FileChanges, agent: Agent, name: string): void {
  const refuse = (option: keyof FileChanges, reason: string): never => {
    throw new InputError(`${name} cannot take ${option}=, because ${reason}`);
  };
  for (const option of ["prompt", "instructions", "skills"] as const) {
    if (changes[option] === undefined) continue;
    if (agent.needs === "nothing") refuse(option, "it calls no model. Choose another --agent.");
    if (option !== "prompt" && !agent[option]?.length)
      refuse(
        option,
        `it has no way to read them. Use prompt=FILE or, if it has one, name it under "${option}" in the agent's definition.`,
      );
  }
}

async function readWords(path: string, option: string): Promise<string> {
  const text = (await readText(path, `${option} file`)).replace(/^\s*\n/, "").trimEnd();
  const hint = option === "instructions" ? " To remove a repository's own, write instructions=none." : "";
  if (!text) throw new InputError(`${option}=${path}: the file is empty.${hint}`);
  if (text.includes("\0"))
    throw new InputError(`${option}=${path}: that is not plain text. Save it as UTF-8.`);
  return text;
}
