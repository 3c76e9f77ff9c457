import { once } from 'node:events'
import type { Command } from 'commander'
import type { AgentName } from '../bench/command/agents.ts'
import type { ProxiedRequest, RecordingProxy } from '../bench/record/proxy.ts'
import type { ScriptFile } from '../bench/record/script-file.ts'
import { dummyKey, replacedNote } from '../secrets/environment.ts'
import { excerpt, messageOf, plural } from '../text/words.ts'
import { exitCodes, interruption, UsageError } from './exit.ts'
import { agentOption, envOption, examples, keyIn, parsePort, timeoutOption } from './options.ts'
import { passedOutput } from './output.ts'

interface RecordOptions {
  upstream: string
  out: string
  keyEnv?: string
  model?: string
  agent?: AgentName
  env?: string[]
  port: number
  timeout: number
  force?: boolean
}

/** Saving writes the whole script, so a long one waits this many times as long as the last save took. */
const restPerSave = 20

function checkUsage(words: string[], { agent, model }: RecordOptions): void {
  if (words[0] === '') throw new UsageError('The command after "--" is empty.')
  if (model?.trim() === '') throw new UsageError('--model is empty.')
  if (agent && words.length === 0) throw new UsageError(`--agent needs the command too, as in: -- ${agent} …`)
  if ((agent === 'opencode' || agent === 'pi') && !model) {
    throw new UsageError(`--agent ${agent} asks for a model that only a script answers to. Add --model NAME.`)
  }
}

/** Keeps the file up to date, so that even a kill loses little. A failure is left for the last save to report. */
function saver(file: ScriptFile, proxy: () => RecordingProxy): { soon(): void; stop(): void } {
  let [restUntil, timer]: [number, NodeJS.Timeout?] = [0]
  const save = (): void => {
    const startedAt = performance.now()
    timer = undefined
    try {
      const recording = proxy().recording()
      if (recording.places.length > 0) file.save(recording)
    } catch {}
    restUntil = performance.now() + (performance.now() - startedAt) * restPerSave
  }
  return {
    soon() {
      timer ??= setTimeout(save, Math.max(0, restUntil - performance.now()))
    },
    stop: () => clearTimeout(timer),
  }
}

/** Gives what went wrong with the command, if anything did. */
async function runThrough(
  { url, masker }: RecordingProxy,
  [command = '', ...args]: string[],
  { agent, timeout, key, signal, env: passEnv }: RecordOptions & { key?: string; signal: AbortSignal },
): Promise<string | undefined> {
  const { runAgainst } = await import('../bench/command/play.ts')
  const { StartError } = await import('../process/run-command.ts')
  const env = Object.entries(process.env).map(([name, value]) => [
    name,
    key && value?.trim() === key && !passEnv?.includes(name) ? dummyKey : value,
  ])
  const output = passedOutput(masker)
  const end = await runAgainst(url, {
    command,
    args,
    agent,
    signal,
    env: Object.fromEntries(env),
    passEnv,
    timeoutMs: timeout * 1000,
    stdin: 'inherit',
    onStdout: output.onStdout,
    onStderr: output.onStderr,
  }).catch((error) => {
    throw error instanceof StartError ? new UsageError(error.message) : error
  })
  output.end()
  if (!end.timedOut && (end.aborted || end.exitCode === 0)) return undefined
  const ended = end.signal ? `was ended by ${end.signal}` : `exited with ${end.exitCode}`
  const what = end.timedOut ? `was still running after ${plural(timeout, 'second')}, so it was ended` : ended
  return [`The command ${what}.`, replacedNote(end.replaced)].filter(Boolean).join('\n')
}

/** Explains the failures that are more likely a slip in the options than something to replay. */
function hintFor(requests: readonly ProxiedRequest[], hasKey: boolean): string | undefined {
  if (requests.length === 0 || requests.some(({ outcome }) => outcome !== 'failed')) return undefined
  const { fault, status } = requests[0] as ProxiedRequest
  if (fault === 'auth') return `The upstream refused the key. ${hasKey ? 'Check' : 'Give the real one with'} --key-env.`
  if (status === undefined) return 'The upstream never answered. Check --upstream.'
  return status === 404 ? 'The upstream knows no such route or model. Check --upstream and --model.' : undefined
}

async function record(words: string[], options: RecordOptions): Promise<void> {
  const { BadUpstream, startProxy } = await import('../bench/record/proxy.ts')
  const { ScriptFile } = await import('../bench/record/script-file.ts')
  const { logLineOf } = await import('../bench/command/report.ts')
  const { upstream, model, port } = options
  checkUsage(words, options)
  const key = keyIn(options.keyEnv)
  const file = new ScriptFile(options.out, `Recorded by tableread from ${URL.parse(upstream)?.host}.`, options)
  const signal = interruption()
  const saving = saver(file, () => proxy)
  const onStep = (request: ProxiedRequest): void => {
    const why = request.error ? ` (${excerpt(request.error, 300)})` : ''
    // A lane and a step may still change.
    console.error(logLineOf({ ...request, lane: undefined, step: undefined }) + why)
    saving.soon()
  }
  const onFull = (note: string): void => {
    console.error(note)
    saving.soon()
  }
  const onRefused = (note: string): void => console.error(note)
  const proxy: RecordingProxy = await startProxy({ upstream, key, model, port, onStep, onFull, onRefused }).catch(
    (error) => {
      if (error instanceof BadUpstream) throw new UsageError(error.message)
      if (error.syscall !== 'listen') throw error
      throw new UsageError(`Cannot listen on port ${port}: ${messageOf(error)}. Leave out --port to get a free one.`)
    },
  )
  let trouble: string | undefined
  if (words.length > 0) trouble = await runThrough(proxy, words, { ...options, key, signal })
  else {
    console.log(proxy.url)
    console.error(`Recording. Use this as the base URL, with /v1 for OpenAI clients. Ctrl-C stops.`)
    if (!signal.aborted) await once(signal, 'abort')
  }
  await proxy.close()
  saving.stop()

  const recording = proxy.recording()
  const isEmpty = recording.places.length === 0
  const nothing = `Nothing was recorded, so no file was written.${proxy.requests.length > 0 ? '' : " No request for a reply came: check the agent's base URL."}`
  for (const line of [trouble, hintFor(proxy.requests, key !== undefined)]) if (line) console.error(line)
  try {
    console.error((isEmpty ? [...recording.notes, nothing] : file.save(recording)).join('\n'))
  } catch (error) {
    console.log(file.textOf(recording))
    throw new UsageError(`${messageOf(error)}\nThe script was printed instead.`)
  }
  if (words.length > 0 && signal.aborted) process.exitCode = signal.reason
  else process.exitCode = trouble || isEmpty ? exitCodes.failed : exitCodes.passed
}

export function register(program: Command): void {
  program
    .command('record')
    .description('pass requests on to a real provider, and save its replies as a script')
    .usage('--upstream <url> --out <file> [options] [-- <command...>]')
    .argument('[command...]', 'the program to record, after "--"; without one, the first line on stdout is the URL')
    .requiredOption('--upstream <url>', "the provider's base URL")
    .requiredOption('--out <file>', 'the script to write, as YAML or .json')
    .option('--key-env <name>', 'the variable that holds the real key, which the command never sees')
    .option('--model <name>', 'ask the provider for this model, whichever one the agent names')
    .addOption(agentOption())
    .addOption(envOption())
    .option('--port <number>', 'the port, or 0 for a free one', parsePort, 0)
    .addOption(timeoutOption(3600))
    .option('--force', 'replace the file if it exists')
    .addHelpText(
      'after',
      examples(
        'tableread record --upstream https://api.openai.com --key-env OPENAI_API_KEY --out bug.yaml -- python agent.py',
        'tableread record --upstream http://127.0.0.1:11434 --model qwen3 --agent pi --out fix.yaml -- pi -p "fix it"',
        'tableread record --upstream https://api.anthropic.com --out chat.yaml --port 4010    # until Ctrl-C',
      ),
    )
    .action(record)
}
