import { hash, randomBytes } from "node:crypto";

export const generateSecret = () => randomBytes(32).toString("base64url");

/** Keys and link tokens are 256 random bits, so a fast hash protects them as well as a slow one. */
export const hashSecret = (secret: string) => hash("sha256", secret, "hex");
