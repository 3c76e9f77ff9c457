import { expect, test } from 'vitest'
import { explore } from '../../src/explore/index.ts'
import { workspace } from '../cli/cli.ts'

test('a secret that only the explored program is given is masked in what it printed', async () => {
  const command = [process.execPath, '-e', 'console.error("Refused:", process.env.SHOP_PASSWORD); process.exit(3)']
  const options = { script: ['Hi.'], command, workspace: workspace(), env: { SHOP_PASSWORD: 'plum-orchard-lantern' } }
  await expect(explore(options)).rejects.toThrow('Refused: [masked]')
})
