// Fails when db/schema has changes that no migration makes. It works on a copy, so the checkout stays as it is.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { ROOT } from "./build.ts";

const migrations = join(ROOT, "db/migrations");
const copy = mkdtempSync(join(tmpdir(), "loadline-schema-"));
try {
  cpSync(migrations, copy, { recursive: true });
  const args = [
    "drizzle-kit",
    "generate",
    "--dialect=postgresql",
    "--schema=db/schema",
    `--out=${relative(ROOT, copy)}`,
  ];
  const output = execFileSync("npx", args, { cwd: ROOT, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
  // drizzle-kit exits with 0 when it fails, too.
  if (!output.includes("No schema changes")) {
    const added = readdirSync(copy).find((file) => !readdirSync(migrations).includes(file));
    console.error(added ? readFileSync(join(copy, added), "utf8") : output);
    console.error("\ndb/schema and db/migrations differ. Run: npx drizzle-kit generate");
    process.exitCode = 1;
  }
} finally {
  rmSync(copy, { recursive: true });
}
