// The official SDKs' request types as plain data, read by the TypeScript compiler. They share no code with the mock.

import { fileURLToPath } from 'node:url'
import { API, SymbolFlags, TypeFlags } from 'typescript/sync'

/** A type is the list of what it may be: `{ kind, literal }`, `{ kind: 'array', entry }` or `{ kind: 'object', fields, rest }`. */
function reader(checker) {
  const known = new Map()
  function alternative(type) {
    const { flags } = type
    if (flags & (TypeFlags.Any | TypeFlags.Unknown)) return { kind: 'any' }
    if (flags & (TypeFlags.Undefined | TypeFlags.Never)) return []
    if (flags & TypeFlags.Null) return { kind: 'null' }
    if (flags & TypeFlags.BooleanLike) return { kind: 'boolean' }
    if (flags & TypeFlags.NumberLike) return { kind: 'number' }
    if (flags & TypeFlags.StringLiteral) return { kind: 'string', literal: type.value }
    // An intersection here is `string & {}`, which keeps a list of names open.
    if (flags & TypeFlags.StringLike || (type.isIntersectionType() && type.getTypes()[0].flags & TypeFlags.String)) {
      return { kind: 'string' }
    }
    if (checker.isArrayType(type)) return { kind: 'array', entry: read(checker.getTypeArguments(type)[0]) }
    const fields = checker.getPropertiesOfType(type).map((symbol) => {
      const optional = Boolean(symbol.flags & SymbolFlags.Optional)
      return [symbol.name, { optional, type: read(checker.getTypeOfSymbol(symbol)) }]
    })
    const rest = type.getStringIndexType()
    return { kind: 'object', fields: new Map(fields), rest: rest && read(rest) }
  }
  function read(type) {
    if (known.has(type.id)) return known.get(type.id)
    const alternatives = []
    known.set(type.id, alternatives)
    alternatives.push(...(type.isUnionType() ? type.getTypes() : [type]).flatMap(alternative))
    return alternatives
  }
  return read
}

/** The types that `sdk-requests.ts` exports, by name. */
export function sdkTypes() {
  const file = fileURLToPath(new URL('sdk-requests.ts', import.meta.url))
  const api = new API()
  try {
    const program = api.createProgram([file], { strict: true, skipLibCheck: true, types: [] })
    const { checker } = program.getProject()
    const read = reader(checker)
    const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
    return Object.fromEntries(exported.map((symbol) => [symbol.name, read(checker.getDeclaredTypeOfSymbol(symbol))]))
  } finally {
    api.close()
  }
}
