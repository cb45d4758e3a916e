const NAMES = {
  instanceid: "instance_id",
  resolved: "resolved",
  repeat: "repeat",
  rounds: "rounds",
  apicalls: "api_calls",
  tokens: "tokens",
  totaltokens: "tokens",
  prompttokens: "prompt_tokens",
  completiontokens: "completion_tokens",
  cachedtokens: "cached_tokens",
} as const;

export type ColumnName = (typeof NAMES)[keyof typeof NAMES];

/** The column that a header means, whatever its case, spacing and punctuation. */
export function columnOf(header: string): ColumnName | undefined {
  const key = header.toLowerCase().replace(/[^a-z0-9]/g, "");
  return Object.hasOwn(NAMES, key) ? NAMES[key as keyof typeof NAMES] : undefined;
}
