import { workspaceTools } from '../../../src/runtime/tools/workspace/index.ts'

// The other process of limits.long.test.ts. It makes one call, and prints what the tool gives or throws.

const [root, name, args] = process.argv.slice(2)
const { execute } = workspaceTools(root, { searchTimeoutMs: 600_000 })[name]
console.log(await execute(JSON.parse(args), { signal: new AbortController().signal }).catch(({ message }) => message))
