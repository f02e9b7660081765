// A provider and a Loadline that answer at once, so that only the client and the proxy are measured.
import { createServer } from "node:http";

const usage = { prompt_tokens: 20, completion_tokens: 100, total_tokens: 120 };
const head = { id: "chatcmpl-1", created: 1, model: "gpt-4o" };
const message = { role: "assistant", content: "word ".repeat(100) };
const whole = JSON.stringify({ ...head, choices: [{ index: 0, message, finish_reason: "stop" }], usage });
const frame = (rest) => `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", ...rest })}\n\n`;
const output = frame({ choices: [{ index: 0, delta: { content: "word " }, finish_reason: null }] }).repeat(100);
const limits = {
  "x-ratelimit-limit-requests": "10000000",
  "x-ratelimit-remaining-requests": "9999999",
  "x-ratelimit-reset-requests": "1ms",
  "x-ratelimit-limit-tokens": "4000000000",
  "x-ratelimit-remaining-tokens": "3999999000",
  "x-ratelimit-reset-tokens": "1ms",
};

const server = createServer((request, response) => {
  let [streams, wantsUsage] = [false, false];
  request.on("data", (chunk) => {
    streams ||= chunk.includes('"stream":true');
    wantsUsage ||= chunk.includes("include_usage");
  });
  request.on("end", () => {
    if (request.url === "/api/v1/ingest") return response.end('{"accepted": 0}');
    response.writeHead(200, { ...limits, "content-type": streams ? "text/event-stream" : "application/json" });
    response.end(streams ? `${output}${wantsUsage ? frame({ choices: [], usage }) : ""}data: [DONE]\n\n` : whole);
  });
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
