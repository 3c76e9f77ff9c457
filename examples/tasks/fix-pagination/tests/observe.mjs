// Runs the agent's code, and reports on descriptor 3 what it did. It judges nothing: check.mjs does.
import { writeFileSync } from 'node:fs'
import { serialize } from 'node:v8'

const { paginate } = await import(`${process.cwd()}/pages.mjs`)

const seen = JSON.parse(process.argv[2]).map(({ items, size }) => paginate(items, size))
writeFileSync(3, serialize(seen))
process.exit()
