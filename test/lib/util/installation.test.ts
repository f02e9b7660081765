import {
  globSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { detectCommandPrefix } from "#lib/util/installation.ts";
import { PACKAGE_ROOT } from "#lib/util/package-root.ts";

test("the command prefix depends on how Loadline was installed", () => {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "loadline-install-")));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const packageRoot = join(directory, "node_modules/loadline");
  const [globalBin, localBin] = [join(directory, "bin"), join(directory, "node_modules/.bin")];
  for (const path of [packageRoot, globalBin, localBin]) mkdirSync(path, { recursive: true });
  writeFileSync(join(packageRoot, "loadline.js"), "");
  for (const bin of [globalBin, localBin]) symlinkSync(join(packageRoot, "loadline.js"), join(bin, "loadline"));

  expect(detectCommandPrefix(packageRoot, globalBin)).toBe("loadline");
  expect(detectCommandPrefix(packageRoot, localBin)).toBe("npx loadline");
  expect(detectCommandPrefix(PACKAGE_ROOT, globalBin)).toBe("npm run -s loadline --");
});

test("no page shows a command without the prefix", () => {
  const files = globSync("{app,components}/**/*.tsx", { cwd: PACKAGE_ROOT });
  expect(files).toContain("components/ui/command.tsx");
  expect(files.filter((file) => /<Code>\s*loadline /.test(readFileSync(join(PACKAGE_ROOT, file), "utf8")))).toEqual([]);
});
