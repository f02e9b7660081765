import { createHmac, randomBytes } from "node:crypto";
import { DAY, SECOND } from "#lib/util/index.ts";
import { hashSecret } from "./secrets.ts";

const MAX_AGE_SECONDS = (365 * DAY) / SECOND;

const signDeviceId = (deviceId: string, email: string, secret: string) =>
  createHmac("sha256", secret).update(`device ${deviceId} ${email}`).digest("base64url");

/** Returns a Set-Cookie value that marks a browser as known to the account `email`. It grants no access. */
export function createDeviceCookie(email: string, secret: string, isSecure: boolean): string {
  const deviceId = randomBytes(12).toString("base64url");
  const attributes = `Max-Age=${MAX_AGE_SECONDS}; Path=/api/v1; HttpOnly; SameSite=Strict${isSecure ? "; Secure" : ""}`;
  return `loadline.device=${deviceId}.${signDeviceId(deviceId, email, secret)}; ${attributes}`;
}

/** Returns the device id in the `cookie` header, if it was issued for `email`. */
export function readDeviceId(cookie: string, email: string, secret: string): string | undefined {
  const [, deviceId = "", signature = ""] = /(?:^|; *)loadline\.device=([\w-]+)\.([\w-]+)/.exec(cookie) ?? [];
  // Comparing hashes reveals nothing about the signature through timing.
  return hashSecret(signature) === hashSecret(signDeviceId(deviceId, email, secret)) ? deviceId : undefined;
}
