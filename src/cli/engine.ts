import type { Command } from 'commander'
import { UsageError } from './exit.ts'
import { examples } from './options.ts'

async function engine(): Promise<void> {
  const { serveSearches } = await import('../explore/hosts/remote/serve.ts')
  const { LinkError } = await import('../explore/hosts/remote/link.ts')
  await serveSearches(process.stdin, process.stdout).catch((error) => {
    if (!(error instanceof LinkError)) throw error
    if (!process.stdin.readableEnded) throw new UsageError(error.message)
  })
}

export function register(program: Command): void {
  program
    .command('engine')
    .description('explore for a client in another language, over stdin and stdout')
    .addHelpText('after', examples('tableread engine    # the Python package starts this by itself'))
    .action(engine)
}
