import type { Repositories } from "../../instances/git/repositories.ts";
import type { Cache } from "../../io/disk/cache.ts";
import type { ImageSettings } from "./images/images.ts";
import { localSandboxes } from "./local.ts";
import type { Sandboxes } from "./sandbox.ts";

export interface SandboxSettings extends ImageSettings {
  readonly sandbox?: Sandboxes["kind"];
}

/** Docker, checked to be there, unless the settings say `local`. */
export async function openSandboxes(
  settings: SandboxSettings,
  context: { cache: Cache; repositories: Repositories; notify?: (message: string) => void },
): Promise<Sandboxes> {
  if (settings.sandbox === "local") return localSandboxes(context.repositories);
  const { dockerSandboxes } = await import("./docker/docker.ts");
  return dockerSandboxes(context.repositories, { ...settings, ...context });
}
