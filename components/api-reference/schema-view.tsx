"use client";

import { type ReactNode, useState } from "react";

/** The parts of JSON Schema that the document uses. */
export interface JsonSchema {
  $ref?: string;
  title?: string;
  description?: string;
  type?: string | string[];
  format?: string;
  const?: unknown;
  enum?: unknown[];
  default?: unknown;
  minimum?: number;
  exclusiveMinimum?: number;
  maximum?: number;
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: JsonSchema | boolean;
  propertyNames?: JsonSchema;
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
}

export type SchemaRegistry = Record<string, JsonSchema>;

const getRefName = ({ $ref }: JsonSchema) => $ref?.split("/").at(-1);
const getAlternatives = ({ anyOf, oneOf }: JsonSchema) => anyOf ?? oneOf;
const getMapValueSchema = ({ additionalProperties: values, properties }: JsonSchema) =>
  typeof values === "object" && !properties && Object.keys(values).length > 0 ? values : undefined;

function describeType(schema: JsonSchema): string {
  const { items, type, format } = schema;
  const values = getMapValueSchema(schema);
  const choices = getAlternatives(schema);
  if ("const" in schema) return JSON.stringify(schema.const);
  if (choices) return [...new Set(choices.map(describeType))].join(" or ");
  if (items) return `list of ${describeType(items)}`;
  if (values) return `map to ${describeType(values)}`;
  return getRefName(schema) ?? format ?? [type ?? "any"].flat().join(" or ");
}

/** Returns `schema` and its nested references, items, map values and alternatives, but not object properties. */
function flattenSchema(schema: JsonSchema, schemas: SchemaRegistry): JsonSchema[] {
  const inner = schemas[getRefName(schema) ?? ""] ?? schema.items ?? getMapValueSchema(schema);
  return [
    schema,
    ...(getAlternatives(schema) ?? (inner ? [inner] : [])).flatMap((nested) => flattenSchema(nested, schemas)),
  ];
}

const getObjectSchemas = (schema: JsonSchema, schemas: SchemaRegistry) => [
  ...new Set(flattenSchema(schema, schemas).filter(({ properties }) => properties)),
];

function describeConstraints(schema: JsonSchema, schemas: SchemaRegistry): string {
  const notes = flattenSchema(schema, schemas).flatMap((nested) => [
    nested.description?.replace(/\.$/, ""),
    nested.enum && `One of: ${nested.enum.join(", ")}`,
    nested.propertyNames?.enum && `Keys: ${nested.propertyNames.enum.join(", ")}`,
    nested.minimum !== undefined && `At least ${nested.minimum}`,
    nested.exclusiveMinimum !== undefined && `Above ${nested.exclusiveMinimum}`,
    nested.maximum !== undefined && `At most ${nested.maximum}`,
    "default" in nested && `Default: ${JSON.stringify(nested.default)}`,
  ]);
  return [...new Set(notes.filter(Boolean))].map((note) => `${note}.`).join(" ");
}

/** Renders `children` only while open, which also stops the recursion of a self-referencing schema. */
export function Disclosure({
  summary,
  className,
  children,
}: {
  summary: ReactNode;
  className?: string;
  children: ReactNode;
}) {
  const [open, setOpen] = useState(false);
  return (
    <details className={className} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="py-0.5 marker:text-muted">{summary}</summary>
      {open && children}
    </details>
  );
}

function PropertyList({ shape, schemas }: { shape: JsonSchema; schemas: SchemaRegistry }) {
  return (
    <dl className="border-l pl-3">
      {Object.entries(shape.properties ?? {}).map(([name, field]) => (
        <div key={name} className="wrap-anywhere py-1">
          <dt>
            <code className="font-medium font-mono text-xs">{name}</code>{" "}
            <span className="text-muted text-xs">{describeType(field)}</span>{" "}
            {shape.required?.includes(name) && <span className="text-accent text-xs">required</span>}
          </dt>
          <dd className="text-xs">
            <p className="text-muted">{describeConstraints(field, schemas)}</p>
            <ObjectSchemaList shapes={getObjectSchemas(field, schemas)} schemas={schemas} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function ObjectSchemaList({ shapes, schemas }: { shapes: JsonSchema[]; schemas: SchemaRegistry }) {
  return shapes.map((shape) => {
    const names = Object.keys(shape.properties ?? {});
    const kind = shape.properties?.type?.const;
    const title =
      shape.title ?? (kind ? `Of type ${kind}` : `{ ${names.slice(0, 4).join(", ")}${names.length > 4 ? ", …" : ""} }`);
    return (
      <Disclosure key={title} summary={title}>
        <PropertyList shape={shape} schemas={schemas} />
      </Disclosure>
    );
  });
}

/** The properties of `schema`, or a collapsed section for each alternative if it is a union of objects. */
export function SchemaView({ schema, schemas }: { schema: JsonSchema; schemas: SchemaRegistry }) {
  const shapes = getObjectSchemas(schema, schemas);
  const [firstSchema] = shapes;
  if (!firstSchema) return <p className="text-muted text-xs">{describeType(schema)}</p>;
  return shapes.length === 1 ? (
    <PropertyList shape={firstSchema} schemas={schemas} />
  ) : (
    <ObjectSchemaList shapes={shapes} schemas={schemas} />
  );
}
