import { snakeCase } from "es-toolkit/string/snakeCase";
import { sha256 } from "./hash.ts";

const SECRET_NAME =
  /((key|token|secret|credential)s?|passw(or)?d|signature)(_|$)|(^|_)(auth|authorization|jwt|pat|pass|pwd|sig)$/;

/** Whether a variable or a parameter is named like a secret. A small number, as in MAX_TOKENS=512, is none. */
export function isSecret(name: string, value: string): boolean {
  return SECRET_NAME.test(snakeCase(name)) && !/^\d{0,6}$/.test(value);
}

const ADDRESS = /(?<=\w:\/\/)[^\s"'/][^\s"']*/g;
const LOGIN = /^[^/?#]+(?=@)/;
const PARAMETER = /(?<=[?&#])([^=&?#]+)=([^&#]*)/g;
const SEGMENT = /(?<=[/=])[\w.~%+-]{20,}/g;
/** In a command, as `MY_KEY=value` or `--api-key value`. */
const ASSIGNED =
  /(?<=(?:^|\s)(?:[\w-]{0,60}(?:key|token|secret|password)=|--[\w-]{0,60}(?:key|token|secret|password) )["']?)[\w+][^\s"']{7,}/gi;
/** Letters and digits in a run longer than any word, or a UUID. */
const RANDOM = /(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[a-f\d]{8}(-[a-f\d]{4}){3}/i;

/**
 * A text with the keys in its addresses and commands hidden, fit to print or store. What only looks like a key may instead name
 * a model or a commit, so a short hash of it stays.
 */
export function withoutKeys(text: string): string {
  return replaceKeys(text, (key, certain) => (certain ? "***" : `***${sha256(key).slice(0, 6)}`));
}

/** The keys that `withoutKeys` would hide. */
export function keysIn(text: string): string[] {
  const keys: string[] = [];
  replaceKeys(text, (key) => {
    keys.push(key);
    return "";
  });
  return keys;
}

/** What a server said, less the keys that it was sent. Some repeat a wrong key, or the address that they were asked for. */
export function withoutEchoOf(keys: readonly (string | undefined)[], said: string): string {
  const forms = keys.flatMap((key) =>
    key ? [key, new URLSearchParams(`key=${key}`).get("key") || key] : [],
  );
  return forms.reduce((text, key) => text.replaceAll(key, "***"), said);
}

function replaceKeys(text: string, replace: (key: string, certain: boolean) => string): string {
  return text
    .replace(ASSIGNED, (value) => replace(value, false))
    .replace(ADDRESS, (address) =>
      address
        .replace(LOGIN, (login) => replace(login, true))
        .replace(PARAMETER, (whole, name, value) =>
          isSecret(name, value) && !value.startsWith("${") ? `${name}=${replace(value, true)}` : whole,
        )
        .replace(SEGMENT, (segment) => (RANDOM.test(segment) ? replace(segment, false) : segment)),
    );
}
