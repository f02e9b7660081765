import { readFileSync } from "node:fs";
import { DatabaseSetupError } from "../errors.ts";

/** Whether `directory` is on a mount that outlives its container. `mountinfo` is the text of /proc/self/mountinfo. */
export function isOnPersistentVolume(directory: string, mountinfo: string): boolean {
  const mounts = mountinfo.split("\n").map((line) => {
    const [, , , source = "", point = ""] = line.replaceAll("\\040", "\0").split(" ");
    return { source, point: point.replaceAll("\0", " "), type: line.split(" - ")[1]?.split(" ")[0] };
  });
  const [nearest] = mounts
    .filter(({ point }) => point.length > 1 && `${directory}/`.startsWith(`${point}/`))
    .reverse()
    .sort((a, b) => b.point.length - a.point.length);
  return nearest !== undefined && nearest.type !== "tmpfs" && !nearest.source.includes("kubernetes.io~empty-dir");
}

export function requireVolume(directory: string): void {
  if (isOnPersistentVolume(directory, readFileSync("/proc/self/mountinfo", "utf8"))) return;
  throw new DatabaseSetupError(
    `Data in ${directory} would be deleted with this container. Set DATABASE_URL, or mount a persistent volume there.`,
  );
}
