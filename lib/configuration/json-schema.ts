import { z } from "zod";
import { conditionSchema } from "#lib/alerts/index.ts";
import { configurationSchema } from "./schemas.ts";

/** The rule schema validates `when` in a transform, which JSON Schema cannot represent. */
const expressionSchema: z.ZodType = z.lazy(() => {
  const operands = z.array(expressionSchema).min(1);
  return z.union([
    conditionSchema,
    z.strictObject({ all: operands }),
    z.strictObject({ any: operands }),
    z.strictObject({ at_least: z.int().positive(), of: operands }),
  ]);
});

const convertSchema = (schema: z.ZodType) => z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });

/** Builds the JSON Schema (draft 2020-12) of a configuration file. */
export function buildConfigurationJsonSchema(): Record<string, unknown> {
  const replaceReference = (schema: object, reference: string) =>
    JSON.parse(JSON.stringify(schema).replaceAll(`"$ref":"${reference}"`, '"$ref":"#/$defs/When"'));
  const { $schema, $defs, ...when } = replaceReference(convertSchema(expressionSchema), "#");
  const root = replaceReference(convertSchema(configurationSchema), "#/components/schemas/When");
  return { ...root, title: "Loadline configuration", $defs: { ...root.$defs, ...$defs, When: when } };
}
