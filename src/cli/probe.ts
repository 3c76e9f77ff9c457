import type { Command } from 'commander'
import { exitCodes, UsageError } from './exit.ts'
import { examples, keyEnvOption, keyIn, timeoutOption } from './options.ts'

interface ProbeFlags {
  model: string
  baseUrl?: string
  keyEnv?: string
  timeout: number
  strict?: boolean
  json?: boolean
}

async function run({ model, baseUrl, keyEnv, timeout, strict, json }: ProbeFlags): Promise<void> {
  const { probe } = await import('../probe/probe.ts')
  const { describeCheck, describeOutcome } = await import('../probe/report.ts')
  const { ModelSetupError } = await import('../providers/named.ts')
  const report = await probe(model, {
    baseURL: baseUrl,
    apiKey: keyIn(keyEnv),
    timeoutMs: timeout * 1000,
    strict,
    onCheck: json ? undefined : (check) => console.log(describeCheck(check)),
  }).catch((error) => {
    throw error instanceof ModelSetupError ? new UsageError(error.message) : error
  })
  console.log(json ? JSON.stringify(report, null, 2) : `\n${describeOutcome(report)}`)
  process.exitCode = report.passed ? exitCodes.passed : exitCodes.failed
}

export function register(program: Command): void {
  const timeout = timeoutOption(120)
  timeout.description = 'give up on a request after this long'
  program
    .command('probe')
    .description('check a real provider: its address, the key, streaming, tools, structured output and usage')
    .requiredOption('--model <provider:name>', 'the model; the provider is openai, anthropic, google or compatible')
    .option('--base-url <url>', "the server, in place of the provider's own")
    .addOption(keyEnvOption())
    .addOption(timeout)
    .option('--strict', 'fail also where the model chose otherwise')
    .option('--json', 'print the report as JSON')
    .addHelpText(
      'after',
      examples(
        'tableread probe --model anthropic:claude-sonnet-4-6',
        'tableread probe --model compatible:qwen3 --base-url http://127.0.0.1:8080/v1',
      ),
    )
    .action(run)
}
