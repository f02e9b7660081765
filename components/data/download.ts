import { sendRequest } from "./api.ts";

/** Posts `body` to `path`, and saves the response as `fileName`. */
export async function downloadFile(path: string, body: unknown, fileName: string): Promise<void> {
  const file = await (await sendRequest(path, { body })).blob();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = fileName;
  link.click();
  URL.revokeObjectURL(link.href);
}
