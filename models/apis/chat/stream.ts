import { isPlainObject } from "es-toolkit/predicate/isPlainObject";
import { z } from "zod";
import { JsonObject } from "../../chat.ts";

const Chunk = z.looseObject({
  choices: z
    .array(z.looseObject({ delta: JsonObject.nullish(), finish_reason: z.string().nullish() }))
    .nullish(),
  x_groq: z.object({ usage: z.unknown().optional() }).nullish(),
});

/** Joins a stream's chunks. Fields that we do not know are joined too, since they may have to go back. */
export function assembleChat(events: readonly unknown[]): JsonObject {
  const whole: JsonObject = {};
  const message: JsonObject = { role: "assistant", content: null };
  let finish_reason: string | null = null;
  for (const event of events) {
    if (typeof event === "string") continue;
    const { choices, ...rest } = Chunk.parse(event);
    const [choice] = choices ?? [];
    const fields = { ...rest, usage: rest.usage ?? choice?.usage ?? rest.x_groq?.usage };
    for (const [key, value] of Object.entries(fields)) whole[key] = value || whole[key];
    join(message, choice?.delta ?? {});
    finish_reason = choice?.finish_reason || finish_reason;
  }
  if (finish_reason === null && (!events.includes("[DONE]") || events.length === 1))
    throw new Error("The stream ended early.");
  return { ...whole, object: "chat.completion", choices: [{ index: 0, message, finish_reason }] };
}

/** Fields that arrive a few characters at a time. Any other text, such as an id, arrives whole and may repeat. */
const IN_PIECES = /^(content|refusal|arguments|text|summary|thinking|reasoning.*)$/;

function join(whole: JsonObject, piece: JsonObject): void {
  for (const [key, value] of Object.entries(piece)) {
    const held = whole[key];
    if (value == null || key === "__proto__") continue;
    if (Array.isArray(value) || Array.isArray(held)) whole[key] = joinLists(listOf(held), listOf(value));
    else if (isPlainObject(value) && isPlainObject(held)) join(held, value);
    else if (typeof value === "string" && typeof held === "string")
      whole[key] = IN_PIECES.test(key) ? held + value : value || held;
    else whole[key] = value;
  }
}

function joinLists(held: unknown[], pieces: readonly unknown[]): unknown[] {
  for (const piece of pieces) {
    const { index } = isPlainObject(piece) ? piece : ({} as JsonObject);
    const latest = held.findLast((entry) => index == null || (entry as JsonObject).index === index);
    if (isPlainObject(piece) && isPlainObject(latest) && continues(latest, piece)) join(latest, piece);
    else held.push(piece);
  }
  return held;
}

/** Gemini sends whole calls, with no index or the same one, and a signed or encrypted block is complete. */
function continues(entry: JsonObject, piece: JsonObject): boolean {
  const differs = (key: string): boolean => Boolean(entry[key] && piece[key] && entry[key] !== piece[key]);
  const startsCall = piece.index == null && !piece.id && isPlainObject(piece.function) && piece.function.name;
  return !(differs("id") || differs("type") || startsCall || entry.signature || entry.data);
}

/** Mistral's content changes between text and a list of parts in the middle of a stream. */
function listOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return value ? [{ type: "text", text: value }] : [];
}
