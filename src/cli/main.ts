import { setImmediate } from 'node:timers/promises'
import { Command, CommanderError } from 'commander'
import { ScriptError } from '../bench/script/errors.ts'
import { masker } from '../secrets/masker.ts'
import { messageOf } from '../text/words.ts'
import { exitCodes, UsageError } from './exit.ts'
import { examples } from './options.ts'
import { maskConsole } from './output.ts'
import { docsFolder, version } from './package.ts'

/** Each exports `register`, and imports what is heavy inside its action, so that `--help` stays quick. */
const commands = [
  import('./run.ts'), // Listed in the order of the help.
  import('./explore.ts'),
  import('./serve.ts'),
  import('./mcp.ts'),
  import('./contracts.ts'),
  import('./timeline.ts'),
  import('./record.ts'),
  import('./export.ts'),
  import('./probe.ts'),
  import('./eval.ts'),
  import('./runs.ts'),
  import('./worker.ts'),
  import('./engine.ts'),
]

function exitCodeFor(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? exitCodes.passed : exitCodes.badInput
  if (error instanceof ScriptError || error instanceof UsageError) {
    console.error(masker().typed(error.message))
    return exitCodes.badInput
  }
  console.error('This is a bug in tableread:', error)
  return exitCodes.bug
}

/** As `head` does, which is no failure. */
const readerLeft = new Set<unknown>(['EPIPE', 'ECONNRESET'])

/** Resolves when all is written, and any failure has been emitted. Even an empty write can fail, so none is wasted. */
async function flushed(stream: NodeJS.WriteStream): Promise<void> {
  if (stream.writableLength > 0) await new Promise((done) => stream.write('', done))
  await setImmediate()
}

export async function main(): Promise<never> {
  // Output that fails must not stop the cleaning up, so it is told at the end.
  let outputFailure: NodeJS.ErrnoException | undefined
  process.stdout.on('error', (error) => (outputFailure ??= error))
  process.stderr.on('error', () => {})
  try {
    masker()
  } catch (error) {
    console.error(messageOf(error))
    process.exit(exitCodes.badInput)
  }
  maskConsole()
  const program = new Command('tableread')
    .description('Script the model, run the real agent, check what really happened.')
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: (message, write) => write(masker().typed(message)) })
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText('after', examples('tableread run script.yaml -- python agent.py', 'tableread help run'))
    .addHelpText('after', `\nThe manual is in ${docsFolder}`)
  for (const { register } of await Promise.all(commands)) register(program)
  try {
    await program.parseAsync()
  } catch (error) {
    process.exitCode = exitCodeFor(error)
  }
  await flushed(process.stdout)
  if (outputFailure && !readerLeft.has(outputFailure.code)) {
    console.error(`The output could not be written, so it is not whole: ${outputFailure.message}`)
    process.exitCode ||= exitCodes.badInput
  }
  await flushed(process.stderr)
  // A script that is a module may have left a timer or a socket open.
  process.exit()
}
