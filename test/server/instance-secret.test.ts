import { readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { restoreDatabase } from "#db/backup.ts";
import { applyMigrations } from "#db/migrate.ts";
import { decryptSecret } from "#lib/alerts/channels/encryption.ts";
import { readConfig } from "#server/config.ts";
import { openInstanceSecret } from "#server/instance-secret.ts";
import { createTemporaryDirectory, startServerProcess } from "#test/faults/support.ts";
import { startReceiver } from "#test/lib/alerts/receiver.ts";
import { SECRET } from "#test/support/api.ts";
import { createEmptyDatabase } from "#test/support/database.ts";
import { runLoadline } from "#test/support/process.ts";
import { startTestServer } from "#test/support/server.ts";

test("the private cluster's key is backed up as its own file; a restore without it marks the channels", {
  timeout: 180_000,
}, async () => {
  const receiver = await startReceiver();
  onTestFinished(receiver.close);
  const directory = createTemporaryDirectory();
  const file = join(directory, "backup.dump");
  const original = await startServerProcess({ LOADLINE_DATA_DIR: directory });
  const channel = { name: "hook", type: "webhook", url: `${receiver.url}/private-path` };
  await original.post("/api/v1/channels", channel);
  expect(await runLoadline(["backup", file], { LOADLINE_DATA_DIR: directory })).toMatchObject({ code: 0 });
  await original.stop();
  for (const path of [join(directory, "secret.key"), `${file}.key`]) expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readFileSync(`${file}.key`)).toEqual(readFileSync(join(directory, "secret.key")));

  async function restoreBackup() {
    const db = await createEmptyDatabase();
    const { stdout } = await runLoadline(["restore", file], { DATABASE_URL: db.url });
    const server = await startTestServer({ db });
    onTestFinished(server.close);
    return { ...server, stdout };
  }
  const withKey = await restoreBackup();
  expect((await withKey.post("/api/v1/channels/hook/test")).body).toMatchObject({ ok: true });

  rmSync(`${file}.key`);
  const withoutKey = await restoreBackup();
  expect(withoutKey.stdout).toMatch(/enter their secrets again:\n +hook/);
  expect((await withoutKey.get("/api/v1/channels/hook")).body.health.error).toContain("enter them again");
  await withoutKey.put("/api/v1/channels/hook", channel);
  expect((await withoutKey.post("/api/v1/channels/hook/test")).body).toMatchObject({ ok: true });

  renameSync(join(directory, "secret.key"), join(directory, "lost.key"));
  const runCommand = (...args: string[]) => runLoadline(args, { LOADLINE_DATA_DIR: directory });
  expect(await runCommand("keys", "list")).toMatchObject({ code: 1, stderr: expect.stringContaining("reset-secret") });
  expect(await runCommand("reset-secret")).toMatchObject({ code: 0, stdout: expect.stringContaining("hook") });
  expect(await runCommand("keys", "list")).toMatchObject({ code: 0 });
});

test("a plaintext secret of 0.2.0 is replaced, and LOADLINE_PREVIOUS_SECRET changes the key", async () => {
  const db = await createEmptyDatabase();
  onTestFinished(db.close);
  await restoreDatabase(db, fileURLToPath(new URL("../fixtures/releases/0.2.0.dump", import.meta.url)));
  const readStored = async () => (await db.sql`select value, sealed_secrets from instance_secret, alert_channels`)[0]!;
  const before = await readStored();
  await applyMigrations(db.sql);
  const openSecret = (env: object) => openInstanceSecret(db, readConfig({ DATABASE_URL: db.url, ...env }));

  const { secret } = await openSecret({ LOADLINE_SECRET: SECRET });
  const after = await readStored();
  expect(decryptSecret(after.sealed_secrets, secret)).toBe(decryptSecret(before.sealed_secrets, before.value));
  for (const { value } of [before, after]) expect(() => decryptSecret(after.sealed_secrets, value)).toThrow();

  const LOADLINE_SECRET = "another-secret-0123456789";
  await expect(openSecret({ LOADLINE_SECRET })).rejects.toThrow("LOADLINE_PREVIOUS_SECRET");
  await openSecret({ LOADLINE_SECRET, LOADLINE_PREVIOUS_SECRET: SECRET });
  expect(await openSecret({ LOADLINE_SECRET })).toEqual({ secret, lostChannels: [] });
});
