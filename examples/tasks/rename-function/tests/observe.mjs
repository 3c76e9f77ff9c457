// Runs the agent's code, and reports on descriptor 3 what it did. It judges nothing: check.mjs does.
import { writeFileSync } from 'node:fs'
import { serialize } from 'node:v8'

const load = (path) => import(`${process.cwd()}/${path}`)

const seen = {
  names: Object.keys(await load('price.mjs')),
  price: (await load('price.mjs')).priceWithTax?.(100),
  total: (await load('cart.mjs')).total({ cents: 1000, grams: 1500 }),
  label: (await load('views/label.mjs')).label(250),
}
writeFileSync(3, serialize(seen))
process.exit()
