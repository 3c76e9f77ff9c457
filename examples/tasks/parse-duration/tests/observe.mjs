// Runs the agent's code, and reports on descriptor 3 what it did. It judges nothing: check.mjs does.
import { writeFileSync } from 'node:fs'
import { serialize } from 'node:v8'

const { parseDuration } = await import(`${process.cwd()}/duration.mjs`)

const seen = JSON.parse(process.argv[2]).map((text) => {
  try {
    return { returned: parseDuration(text) }
  } catch (error) {
    return { threw: error instanceof RangeError ? 'RangeError' : String(error) }
  }
})
writeFileSync(3, serialize(seen))
process.exit()
