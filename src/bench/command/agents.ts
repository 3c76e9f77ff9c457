import { join } from 'node:path'
import { dummyKey, type Environment } from '../../secrets/environment.ts'
import type { Lane, LaneCondition } from '../script/format.ts'

/** Where a coding agent is about to run. */
export interface Setting {
  /** The mock's base URL. */
  url: string
  home: string
  temp: string
  /** Where OTLP is received, if it is. */
  otlpUrl?: string
}

/** How to point one coding agent at the mock. It may edit and run commands unless its own flags say otherwise. */
interface Preset {
  /** Answers to the requests that it makes beside the conversation. */
  lanes: Readonly<Record<string, Lane>>
  /** Its configuration, by path from the scratch home. */
  files(setting: Setting): Readonly<Record<string, string>>
  env(setting: Setting): Environment
}

function sideLane(when: LaneCondition, say: string): Lane {
  return { when, steps: [{ say, repeat: 'forever', optional: true }] }
}

const summary = 'The conversation so far, as summarised by tableread.'

/** Codex reads no `OTEL_*` variable for this. */
function codexExporters(otlpUrl: string | undefined): string {
  const exporter = (signal: string): string =>
    `{ otlp-http = { endpoint = "${otlpUrl}/v1/${signal}", protocol = "json" } }`
  return otlpUrl ? `, exporter = ${exporter('logs')}, trace_exporter = ${exporter('traces')}` : ''
}

const codex: Preset = {
  lanes: { compaction: sideLane({ header: { 'x-codex-turn-metadata': '"request_kind":"compaction"' } }, summary) },
  // Under this model Codex offers its tools directly. Under the others it wraps them in a code tool.
  files: ({ url, otlpUrl }) => ({
    '.codex/config.toml': `
model = "gpt-5.5"
model_provider = "tableread"
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
web_search = "disabled"
analytics = { enabled = false }
feedback = { enabled = false }
otel = { metrics_exporter = "none"${codexExporters(otlpUrl)} }
features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }

[model_providers.tableread]
name = "tableread"
base_url = "${url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
`,
  }),
  env: ({ home }) => ({ CODEX_HOME: join(home, '.codex') }),
}

const claude: Preset = {
  lanes: {},
  files: () => ({
    '.claude/settings.json': JSON.stringify({ permissions: { defaultMode: 'acceptEdits', allow: ['Bash'] } }),
  }),
  env: ({ home, temp }) => ({
    CLAUDE_CONFIG_DIR: join(home, '.claude'),
    CLAUDE_CODE_TMPDIR: temp,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
    DISABLE_TELEMETRY: '1',
    DISABLE_ERROR_REPORTING: '1',
    DISABLE_AUTOUPDATER: '1',
  }),
}

const gemini: Preset = {
  lanes: {
    router: sideLane(
      { noTools: true, contains: 'complexity_score' },
      JSON.stringify({ complexity_reasoning: 'Scripted.', complexity_score: 1 }),
    ),
  },
  files: () => ({
    '.gemini/settings.json': JSON.stringify({
      security: { auth: { selectedType: 'gemini-api-key' } },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, defaultApprovalMode: 'auto_edit' },
    }),
    // Bound to the default mode, so that `--approval-mode` still takes the shell away.
    '.gemini/policies/tableread.toml': `
[[rule]]
toolName = "run_shell_command"
decision = "allow"
priority = 100
modes = ["autoEdit"]
`,
  }),
  env: () => ({ GOOGLE_API_KEY: undefined, GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_CLI_NO_RELAUNCH: 'true' }),
}

const opencode: Preset = {
  lanes: { title: sideLane({ noTools: true, contains: 'Generate a title for this conversation' }, 'A table read') },
  files: () => ({}),
  env: ({ url }) => ({
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      autoupdate: false,
      share: 'disabled',
      enabled_providers: ['tableread'],
      model: 'tableread/scripted',
      provider: {
        tableread: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${url}/v1`, apiKey: dummyKey },
          models: { scripted: {} },
        },
      },
    }),
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    OPENCODE_DISABLE_CLAUDE_CODE: '1',
    OPENCODE_DISABLE_EXTERNAL_SKILLS: '1',
    // It would otherwise fetch its plugin package at every start.
    npm_config_offline: 'true',
  }),
}

const pi: Preset = {
  lanes: {},
  files: ({ url }) => ({
    '.pi/agent/models.json': JSON.stringify({
      providers: {
        tableread: { baseUrl: `${url}/v1`, api: 'openai-completions', apiKey: dummyKey, models: [{ id: 'scripted' }] },
      },
    }),
    '.pi/agent/settings.json': JSON.stringify({ defaultProvider: 'tableread', defaultModel: 'scripted' }),
  }),
  // With these keys it would offer the providers' own models, at their real addresses.
  env: () => ({
    PI_OFFLINE: '1',
    PI_TELEMETRY: '0',
    OPENAI_API_KEY: undefined,
    ANTHROPIC_API_KEY: undefined,
    GEMINI_API_KEY: undefined,
  }),
}

export const presets = { codex, claude, gemini, opencode, pi }
export type AgentName = keyof typeof presets
export const agentNames = Object.keys(presets) as AgentName[]
