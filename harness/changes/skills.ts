import { basename, join, posix, resolve } from "node:path";
import { z } from "zod";
import { InputError, messageOf } from "../../io/errors.ts";
import { describeIssues } from "../../io/read/rows.ts";
import { decodeText } from "../../io/read/text.ts";
import type { Skill } from "../agents/agent.ts";
import { type FolderFile, readFolder } from "./folder.ts";

export interface SkillFolder extends Skill {
  readonly files: readonly FolderFile[];
}

export const SKILL_FILE = "SKILL.md";
export const FRONT_MATTER = /^---[ \t]*\n(.*?)\n---[ \t]*(\n|$)/s;

const Header = z.object({
  // It becomes a folder's name.
  name: z
    .string()
    .regex(
      /^[\p{L}\p{N}][\p{L}\p{N} _.-]{0,63}$/u,
      "expected up to 64 letters, digits and hyphens, with no hyphen first",
    ),
  description: z.string().trim().min(1, "is empty"),
});

/** The skills in a folder, in the format of agentskills.io: each is a folder, at any depth, that holds a SKILL.md. */
export async function readSkills(dir: string): Promise<SkillFolder[]> {
  const all = await readFolder(dir, "skills");
  const main = all.filter(({ path }) => posix.basename(path) === SKILL_FILE);
  const folders = main.map(({ path }) => path.slice(0, -SKILL_FILE.length));
  const skills = new Map<string, SkillFolder>();
  for (const { path, base64 } of main) {
    const folder = path.slice(0, -SKILL_FILE.length);
    // One that lies inside another is among that skill's files.
    if (folders.some((outer) => outer !== folder && folder.startsWith(outer))) continue;
    const file = join(dir, path);
    const skill = await parseSkill(decodeText(Buffer.from(base64, "base64"), file), file);
    if (skills.has(skill.name))
      throw new InputError(`skills=${dir}: two skills are named ${skill.name}. Keep one.`);
    const files = all
      .filter((each) => each.path.startsWith(folder))
      .map((each) => ({ ...each, path: each.path.slice(folder.length) }));
    skills.set(skill.name, { ...skill, files });
  }
  if (skills.size === 0)
    throw new InputError(
      `skills=${dir}: no file in it is named ${SKILL_FILE}. Each skill is a folder that has one.`,
    );
  return [...skills.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

async function parseSkill(source: string, file: string): Promise<Skill> {
  const { parse } = await import("yaml");
  const [whole, yaml = ""] = FRONT_MATTER.exec(source) ?? [];
  if (whole === undefined)
    throw new InputError(`${file} must begin with its name: and description: between two lines of "---".`);
  let fields: object;
  try {
    fields = parse(yaml, { schema: "failsafe", logLevel: "error" });
  } catch (error) {
    const problem = messageOf(error).split(/ at line|\n/)[0];
    throw new InputError(
      `${file} does not begin with valid YAML: ${problem}. Put quotes around a value that holds ": ".`,
    );
  }
  const { data, error } = Header.safeParse(
    { name: basename(resolve(file, "..")), ...fields },
    { reportInput: true },
  );
  if (!data) throw new InputError(`${file}: ${describeIssues(error)}.`);
  return {
    ...data,
    description: data.description.replace(/\s+/g, " "),
    text: source.slice(whole.length).trim(),
  };
}
