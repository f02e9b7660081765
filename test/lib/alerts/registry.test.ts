import { expect, test } from "vitest";
import { CHANNEL_DEFINITIONS, describeChannelTypes } from "#lib/alerts/channels/registry.ts";
import { createAlertFixture } from "./fixture.ts";

const COMMON_FIELDS = ["name", "type", "enabled", "default_for", "filter"];

test.each(CHANNEL_DEFINITIONS)("$label has a form field for each setting, and encrypts its URL", (definition) => {
  const settings = Object.keys(definition.schema.shape).filter((field) => !COMMON_FIELDS.includes(field));
  expect(definition.formFields.map(({ name }) => name).sort()).toEqual(settings.sort());
  expect(definition.secretFields).toContain("url");
});

test("GET /channels describes every channel type", async () => {
  const fixture = await createAlertFixture();
  const { types } = await fixture.requestOrThrow("GET", "/channels");
  expect(types).toEqual(describeChannelTypes());
  expect(types).toHaveLength(CHANNEL_DEFINITIONS.length);
});
