import { resolve } from 'node:path'
import { API, isIntersectionType, isUnionType, SignatureKind, SymbolFlags, TypeFlags } from 'typescript/sync'

/**
 * A line for each type that a user can reach from the declaration files, with its members and its fixed strings. A type
 * that is not exported goes by the shortest way to it, as in `explore(0).agent`, so that its own name is free to change.
 */
export function membersOf(declarationFiles: string[], dist: string): string[] {
  const api = new API({ cwd: process.cwd() })
  try {
    const files = declarationFiles.map((file) => resolve(file))
    const program = api.createProgram(files, { strict: true, types: ['node'] })
    const { checker } = program.getProject()
    const isOurs = (symbol) => symbol?.declarations.some(({ path }) => path.startsWith(resolve(dist)))
    // Not symbols, private fields, or the seam between the runtime and `openTelemetry`.
    const isPublic = (symbol) => isOurs(symbol) && !/^(__@|__#|#|observe$)/.test(symbol.name)

    const queue = []
    const seen = new Set()
    const reach = (path, type) => {
      const given = checker.getNonNullableType(type)
      if (!seen.has(given.id)) queue.push({ path, type: given })
      seen.add(given.id)
    }
    const exported = files.flatMap((file) => {
      const module = checker.getSymbolAtLocation(program.getSourceFile(file))
      return module ? checker.getExportsOfModule(module) : []
    })
    for (const each of exported.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      const symbol = each.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each
      const isType = symbol.flags & SymbolFlags.Type
      reach(each.name, isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol))
    }

    const lines = []
    for (const { path, type } of queue) {
      const members = new Set()
      for (const variant of isUnionType(type) ? type.getTypes() : [type]) {
        if (variant.flags & TypeFlags.StringLiteral) members.add(`'${variant.value}'`)
        if (variant.flags & TypeFlags.TypeParameter) reach(path, checker.getBaseConstraintOfType(variant) ?? variant)
        if (!(variant.flags & TypeFlags.Object) && !isIntersectionType(variant)) continue
        const symbol = variant.getSymbol()
        const hasOwnLine = isOurs(symbol) && symbol.name !== path && exported.some(({ name }) => name === symbol.name)
        if (hasOwnLine && variant !== type) members.add(`<${symbol.name}>`)
        // As the items of an array, the value of a promise, or the arguments of a tool.
        if (variant.isTypeReference() && (hasOwnLine || !isOurs(symbol))) {
          for (const inner of checker.getTypeArguments(variant)) reach(`${path}[]`, inner)
          continue
        }
        if (hasOwnLine) continue
        for (const { valueType } of checker.getIndexInfosOfType(variant)) reach(`${path}[]`, valueType)
        for (const signature of checker.getSignaturesOfType(variant, SignatureKind.Call)) {
          for (const [at, parameter] of signature.getParameters().entries()) {
            reach(`${path}(${at})`, checker.getTypeOfSymbol(parameter))
          }
          reach(`${path}()`, checker.getReturnTypeOfSignature(signature))
        }
        for (const member of checker.getPropertiesOfType(variant).filter(isPublic)) {
          const value = checker.getTypeOfSymbol(member)
          const name = member.flags & SymbolFlags.Optional ? `${member.name}?` : member.name
          members.add(value.flags & TypeFlags.StringLiteral ? `${name}='${value.value}'` : name)
          if (!(value.flags & TypeFlags.StringLiteral)) reach(`${path}.${member.name}`, value)
        }
      }
      if (members.size > 0) lines.push(`${path}: ${[...members].sort().join(' ')}`)
    }
    return lines.sort()
  } finally {
    api.close()
  }
}
