import { join } from 'node:path'
import { dummyKey, type Environment } from '../../secrets/environment.ts'
import type { Lane, LaneCondition } from '../script/format.ts'
import type { Protocol } from '../script/request.ts'

/** Where a coding agent is about to run. */
export interface PresetContext {
  /** The mock's base URL. */
  url: string
  home: string
  temp: string
  /** Where OTLP is received, if it is. */
  otlpUrl?: string
  /** Where the script's tools are served, if the agent is to be told of them. */
  mcpUrl?: string
  /** The preset's first, if left out. */
  protocol?: Protocol
  /** It is explored over ACP, where it is given tools, asks before it calls them, and retries as little as it can. */
  acp?: boolean
}

/** How to point one coding agent at the mock. It may edit and run commands unless its own flags say otherwise. */
interface Preset {
  /** Answers to the requests that it makes beside the conversation. */
  lanes: Readonly<Record<string, Lane>>
  /** Its configuration, by path from the scratch home. */
  files(setting: PresetContext): Readonly<Record<string, string>>
  env(setting: PresetContext): Environment
  /** The first is its default. */
  protocols: readonly [Protocol, ...Protocol[]]
  /** The signal on which it winds down, and ends its tools if it ever does. */
  cancelSignal: NodeJS.Signals
  /** The command that continues the latest conversation, given the first one with `{message}` for its prompt. */
  resume(command: readonly string[]): string[]
  /** The command that speaks ACP, and whether `Setting.acp` cuts its retries short. */
  acp?: { command: readonly string[]; retriesOnce: boolean }
}

function sideLane(when: LaneCondition, say: string): Lane {
  return { when, steps: [{ say, repeat: 'forever', optional: true }] }
}

const summary = 'The conversation so far, as summarised by tableread.'
const titleDocument = JSON.stringify({ title: 'A table read' })

/** Codex reads no `OTEL_*` variable for this. */
function codexExporters(otlpUrl: string | undefined): string {
  const exporter = (signal: string): string =>
    `{ otlp-http = { endpoint = "${otlpUrl}/v1/${signal}", protocol = "json" } }`
  return otlpUrl ? `, exporter = ${exporter('logs')}, trace_exporter = ${exporter('traces')}` : ''
}

/** Codex would otherwise hide them behind its search for tools. */
function codexTools(mcpUrl: string | undefined): string {
  const settings = 'required = true\ndefault_tools_approval_mode = "approve"\nomit_tools_from = ["deferred"]'
  return mcpUrl ? `\n[mcp_servers.tableread]\nurl = "${mcpUrl}"\n${settings}\n` : ''
}

const codex: Preset = {
  protocols: ['responses'],
  cancelSignal: 'SIGINT',
  resume: (command) => [...command.filter((word) => word !== '{message}'), 'resume', '--last', '{message}'],
  acp: { command: ['codex-acp'], retriesOnce: true },
  lanes: {
    compaction: sideLane({ header: { 'x-codex-turn-metadata': '"request_kind":"compaction"' } }, summary),
    title: sideLane({ contains: 'Your task is to generate a very short title' }, titleDocument),
  },
  // Under gpt-5.5 Codex offers its own tools directly, and under its other models it wraps them in a code tool.
  // It offers a client's MCP tools directly only under a model that it does not know, which has no apply_patch.
  files: ({ url, otlpUrl, mcpUrl, acp }) => ({
    '.codex/config.toml': `
model = "${acp ? 'scripted' : 'gpt-5.5'}"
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
${acp ? 'request_max_retries = 1\nstream_max_retries = 1' : ''}
${codexTools(mcpUrl)}`,
  }),
  // In its adapter's default mode a model reviews each call, and nobody is asked.
  env: ({ home, acp }) => ({
    CODEX_HOME: join(home, '.codex'),
    ...(acp && { INITIAL_AGENT_MODE: 'workspace-write', NO_BROWSER: '1' }),
  }),
}

const claude: Preset = {
  protocols: ['anthropic'],
  cancelSignal: 'SIGINT',
  resume: (command) => [...command, '--continue'],
  acp: { command: ['claude-agent-acp'], retriesOnce: true },
  lanes: { title: sideLane({ noTools: true, contains: 'You are naming a coding session' }, titleDocument) },
  files: ({ mcpUrl }) => ({
    '.claude/settings.json': JSON.stringify({
      permissions: { defaultMode: 'acceptEdits', allow: mcpUrl ? ['Bash', 'mcp__tableread'] : ['Bash'] },
    }),
    ...(mcpUrl && {
      '.claude/.claude.json': JSON.stringify({ mcpServers: { tableread: { type: 'http', url: mcpUrl } } }),
    }),
  }),
  env: ({ home, temp, acp }) => ({
    ...(acp && { CLAUDE_CODE_MAX_RETRIES: '1' }),
    CLAUDE_CONFIG_DIR: join(home, '.claude'),
    CLAUDE_CODE_TMPDIR: temp,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
    // Tools that come over MCP would otherwise be deferred, and not offered.
    ENABLE_TOOL_SEARCH: 'false',
    DISABLE_TELEMETRY: '1',
    DISABLE_ERROR_REPORTING: '1',
    DISABLE_AUTOUPDATER: '1',
  }),
}

const gemini: Preset = {
  protocols: ['gemini'],
  cancelSignal: 'SIGINT',
  resume: (command) => [...command, '--resume', 'latest'],
  acp: { command: ['gemini', '--acp'], retriesOnce: true },
  lanes: {
    router: sideLane(
      { noTools: true, contains: 'complexity_score' },
      JSON.stringify({ complexity_reasoning: 'Scripted.', complexity_score: 1 }),
    ),
  },
  files: ({ mcpUrl, acp }) => ({
    '.gemini/settings.json': JSON.stringify({
      // It heeds maxAttempts only for a model that has no other to fall back on.
      model: acp ? { name: 'gemini-2.5-pro' } : undefined,
      mcpServers: mcpUrl && { tableread: { httpUrl: mcpUrl, trust: true } },
      security: { auth: { selectedType: 'gemini-api-key' } },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      general: {
        enableAutoUpdate: false,
        enableAutoUpdateNotification: false,
        defaultApprovalMode: 'auto_edit',
        maxAttempts: acp ? 2 : undefined,
      },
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

const opencodePackages: Partial<Record<Protocol, string>> = {
  chat: '@ai-sdk/openai-compatible',
  responses: '@ai-sdk/openai',
  anthropic: '@ai-sdk/anthropic',
}

const opencode: Preset = {
  protocols: ['chat', 'responses', 'anthropic'],
  cancelSignal: 'SIGINT',
  resume: (command) => [...command, '--continue'],
  acp: { command: ['opencode', 'acp'], retriesOnce: false },
  lanes: { title: sideLane({ noTools: true, contains: 'Generate a title for this conversation' }, 'A table read') },
  files: () => ({}),
  env: ({ url, mcpUrl, acp, protocol = 'chat' }) => ({
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      autoupdate: false,
      share: 'disabled',
      mcp: mcpUrl && { tableread: { type: 'remote', url: mcpUrl, oauth: false } },
      permission: acp ? { 'tableread_*': 'ask' } : undefined,
      enabled_providers: ['tableread'],
      model: 'tableread/scripted',
      provider: {
        tableread: {
          npm: opencodePackages[protocol],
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

const piApis: Partial<Record<Protocol, string>> = {
  chat: 'openai-completions',
  responses: 'openai-responses',
  anthropic: 'anthropic-messages',
}

const pi: Preset = {
  protocols: ['chat', 'responses', 'anthropic'],
  // On SIGINT it dies at once, and its tool goes on.
  cancelSignal: 'SIGTERM',
  resume: (command) => [...command, '--continue'],
  lanes: {},
  files: ({ url, mcpUrl, protocol = 'chat' }) => ({
    '.pi/agent/models.json': JSON.stringify({
      providers: {
        tableread: {
          baseUrl: protocol === 'anthropic' ? url : `${url}/v1`,
          api: piApis[protocol],
          apiKey: dummyKey,
          models: [{ id: 'scripted' }],
        },
      },
    }),
    '.pi/agent/settings.json': JSON.stringify({ defaultProvider: 'tableread', defaultModel: 'scripted' }),
    ...(mcpUrl && {
      '.pi/agent/mcp.json': JSON.stringify({ mcpServers: { tableread: { url: mcpUrl, exposure: 'direct' } } }),
    }),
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
