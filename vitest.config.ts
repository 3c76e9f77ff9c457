import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { configDefaults, defineConfig } from 'vitest/config'

if (Number(process.versions.node.split('.')[0]) < 22) {
  throw new Error(`The tests need Node 22.13 or newer, and this is ${process.version}. Run them with "npm test".`)
}

const { exports } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'))

/** Tests import `tableread` and its subpaths as users do, and get the source behind each. */
const alias = Object.entries<{ default?: string }>(exports).flatMap(([subpath, { default: built }]) => {
  if (!built) return []
  const source = new URL(built.replace('dist', 'src').replace(/\.js$/, '.ts'), import.meta.url)
  return { find: new RegExp(`^tableread${subpath.slice(1)}$`), replacement: fileURLToPath(source) }
})

/** Long searches, fuzzing and slow suites of processes, which only `npm run test:long` runs. */
const long = '**/*.long.test.ts'

/** These change or watch what a whole process shares: globals, variables, modules, telemetry, or the notes already shown. */
const isolated = [
  'examples/**/*.test.ts',
  'test/{explore/contracts,process,secrets,telemetry}/**/*.test.ts',
  'test/bench/{vitest,script/expectations}.test.ts',
  'test/explore/{ci-reports,coverage,doubts,globals,leads,leftovers,setup}.test.ts',
]
const exclude = [...configDefaults.exclude, long]

export default defineConfig({
  resolve: { alias },
  test: {
    testTimeout: 120_000,
    maxWorkers: '100%',
    projects: [
      // Most files take less time to run than to load the package, so they share a worker's modules.
      {
        extends: true,
        test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: [...exclude, ...isolated], isolate: false },
      },
      { extends: true, test: { name: 'isolated', include: isolated, exclude } },
      { extends: true, test: { name: 'long', include: [`test/${long}`] } },
    ],
  },
})
