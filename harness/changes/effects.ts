import { countBy } from "es-toolkit/array/countBy";
import type { ChatRequest, Completion } from "../../models/chat.ts";
import { textOf } from "../../records/trajectory.ts";
import type { EpisodeRecord } from "../../records/trial.ts";
import type { FileChanges } from "./changes.ts";
import { FRONT_MATTER, SKILL_FILE } from "./skills.ts";

/** Finds out, from the requests alone, what became of an arm's text. So it works alike for every agent. */
export interface EffectWatch {
  observe(request: ChatRequest, completion: Completion): void;
  /** For skills, `used` is how many of them the model was shown in full. */
  read(): NonNullable<EpisodeRecord["effects"]>;
}

/** A text is known by its first lines, since programs cut long files and models read only the start. */
const LINES = 12;
/** Programs shorten descriptions when there are many skills, and Codex lists only a skill's file. */
const DESCRIPTION_LENGTH = 24;

export function watchEffects({ prompt, instructions, skills, copy }: FileChanges): EffectWatch {
  const texts = { prompt: prompt && linesOf(prompt), instructions: instructions && linesOf(instructions) };
  const listed = (skills ?? []).flatMap(({ name, description }) => [
    [lettersOf(description).slice(0, DESCRIPTION_LENGTH)],
    [lettersOf(`${name}/${SKILL_FILE}`)],
  ]);
  const opened = ownLines(skills ?? []);
  const unseen = new Set(
    [texts.prompt || [], texts.instructions || [], ...listed, ...opened].filter((lines) => lines.length),
  );
  const searched = new Set<string>();
  let answered = false;

  const seen = (lines: string[]): boolean => lines.length > 0 && !unseen.has(lines);
  return {
    observe({ messages, tools = [] }, completion) {
      if (!completion.ok) return;
      answered = true;
      if (unseen.size === 0) return;
      const shown = messages.filter(({ role }) => role !== "assistant").map(textOf);
      for (const text of [...shown, ...tools.map((tool) => tool.function.description ?? "")]) {
        if (searched.has(text)) continue;
        searched.add(text);
        const letters = lettersOf(text);
        for (const lines of unseen) {
          if (lines.filter((line) => letters.includes(line)).length > lines.length / 2) unseen.delete(lines);
        }
      }
    },
    read() {
      const effectOf = (lines: string[] | "") => ({
        reached: answered && lines.length ? seen(lines || []) : null,
        used: null,
      });
      return {
        ...(texts.prompt !== undefined && { prompt: effectOf(texts.prompt) }),
        ...(texts.instructions !== undefined && { instructions: effectOf(texts.instructions) }),
        ...(skills && {
          skills: { reached: answered ? listed.some(seen) : null, used: opened.filter(seen).length },
        }),
        ...(copy && { copy: { reached: null, used: null } }),
      };
    },
  };
}

/** Of each skill, the lines that neither the list nor another skill could account for. */
function ownLines(skills: NonNullable<FileChanges["skills"]>): string[][] {
  const list = lettersOf(skills.map(({ name, description }) => name + description).join());
  const all = skills.map(({ text }) => linesOf(text, Infinity));
  const counts = countBy(all.flat(), (line) => `=${line}`);
  return all.map((lines) =>
    lines.filter((line) => counts[`=${line}`] === 1 && !list.includes(line)).slice(0, LINES),
  );
}

/** Without front matter and comments, which programs drop, and without short lines that any text might hold. */
function linesOf(text: string, count = LINES): string[] {
  const shown = text.replace(FRONT_MATTER, "").replace(/<!--.*?(-->|$)/gs, "");
  const lines = [...new Set(shown.split("\n").map((line) => lettersOf(line).slice(0, 80)))].filter(Boolean);
  const long = lines.filter((line) => line.length >= 12);
  return (long.length ? long : lines).slice(0, count);
}

/** What is left of a text however a program numbers, indents, wraps or escapes it. */
function lettersOf(text: string): string {
  return text
    .replace(/\\u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/[^\p{L}\p{N}]+/gu, "");
}
