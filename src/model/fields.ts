/** The value at a path in data of unknown shape, or undefined. */
export function field(root: unknown, ...path: (string | number)[]): unknown {
  return path.reduce((value, key) => (value as Record<string | number, unknown> | null | undefined)?.[key], root)
}

export function textField(root: unknown, ...path: (string | number)[]): string | undefined {
  const value = field(root, ...path)
  return typeof value === 'string' && value !== '' ? value : undefined
}

export function listField(root: unknown, ...path: (string | number)[]): unknown[] {
  const value = field(root, ...path)
  return Array.isArray(value) ? value : []
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** The object that `json` spells, or undefined if it is broken or spells anything else. */
export function parseObject(json: string): Record<string, unknown> | undefined {
  // An error costs far more than this look.
  if (!/^\s*\{/.test(json)) return undefined
  try {
    const parsed: unknown = JSON.parse(json)
    return isObject(parsed) ? parsed : undefined
  } catch {
    return undefined
  }
}

/** Without the fields that are undefined. */
export function defined<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields
}
