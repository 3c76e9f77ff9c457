import { once } from 'node:events'
import { finished } from 'node:stream/promises'
import { setFlagsFromString } from 'node:v8'
import type { Command } from 'commander'
import type { ToolCall } from '../bench/script/tools.ts'
import { masker } from '../secrets/masker.ts'
import { excerpt, messageOf, plural } from '../text/words.ts'
import { exitCodes, interruption, UsageError } from './exit.ts'
import { examples, parsePort } from './options.ts'
import { version } from './package.ts'

interface ServeOptions {
  port: number
  host: string
  untilStdinCloses?: boolean
}

function cannotListen(error: NodeJS.ErrnoException, { port, host }: ServeOptions): never {
  const reasons: Record<string, string> = {
    EADDRINUSE: 'the port is in use. Choose another, or leave out --port to get a free one',
    EACCES: 'the port needs privileges. Choose one above 1023',
    EADDRNOTAVAIL: 'this machine has no such address',
  }
  const reason = reasons[error.code ?? ''] ?? excerpt(messageOf(error))
  throw new UsageError(`Cannot listen on ${excerpt(host)}:${port}: ${reason}.`)
}

function callLineOf({ number, name, outcome, result = '' }: ToolCall): string {
  return `Tool call ${number} (${excerpt(name)}) ${outcome}${outcome === 'answered' ? '' : `: ${excerpt(masker().text(result), 200)}`}`
}

async function serve(file: string | undefined, options: ServeOptions): Promise<void> {
  const { loadScript } = await import('../bench/script/load.ts')
  const { problemsOf } = await import('../bench/script/verify.ts')
  const { logLineOf } = await import('../bench/command/report.ts')
  const { controlHandler } = await import('../bench/server/control.ts')
  const { fileSessionId, Sessions } = await import('../bench/server/control-sessions.ts')
  const { listenOn } = await import('../bench/server/http-front.ts')
  // Node would take an empty host to mean every address.
  if (options.host.trim() === '') throw new UsageError('--host is empty. Leave it out to listen on loopback.')
  // Left alone, V8 lets the requests that were forgotten pile up to three times those that are kept.
  setFlagsFromString('--heap-growing-percent=30')
  const sessions = new Sessions((id, settled): void => {
    const line = 'args' in settled ? callLineOf(settled) : logLineOf(settled)
    console.error(`${id === fileSessionId ? '' : `[${id.slice(0, 8)}] `}${line}`)
  })
  const firstPlayback = file === undefined ? undefined : sessions.open(await loadScript(file), fileSessionId).playback
  const stops: Promise<unknown>[] = [once(interruption(), 'abort')]
  if (options.untilStdinCloses) stops.push(finished(process.stdin.resume()).catch(() => {}))
  const handler = controlHandler(sessions, { version, host: options.host })
  const listener = await listenOn(handler, options).catch((error) => cannotListen(error, options))
  console.log(listener.url)
  const waiting = firstPlayback ? 'Ctrl-C verifies the script and stops.' : 'POST a script to /_tableread/sessions.'
  console.error(`Listening. ${waiting}`)

  await Promise.race(stops)
  // The control API may have replaced the file's script, or deleted it.
  const playback = sessions.find(fileSessionId)?.playback ?? firstPlayback
  sessions.closeAll()
  await listener.close()
  if (!playback) return
  const problems = problemsOf(playback)
  const verdict = `${problems.length > 0 ? 'Failed' : 'Passed'}: ${plural(playback.requests.length, 'request')}.`
  console.log([...problems, verdict].join('\n\n'))
  process.exitCode = problems.length > 0 ? exitCodes.failed : exitCodes.passed
}

export function register(program: Command): void {
  program
    .command('serve')
    .description('serve a script and the control API; the first line on stdout is the URL')
    .argument('[script]', 'a YAML or JSON script, or a module that exports one')
    .option('--port <number>', 'the port, or 0 for a free one', parsePort, 0)
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--until-stdin-closes', 'also stop when stdin closes, as a pipe does when the parent is killed')
    .addHelpText(
      'after',
      examples('tableread serve script.yaml --port 4010', 'tableread serve    # tests load their own scripts'),
    )
    .action(serve)
}
