import * as v from 'valibot'
import { excerpt } from './words.ts'

/** For a stored document. `refuse` gets the rest of a sentence such as "run.json is a transcript". */
export function checkedJson<Schema extends v.GenericSchema>(
  schema: Schema,
  document: unknown,
  refuse: (why: string) => Error,
): v.InferOutput<Schema> {
  const read = v.safeParse(schema, document, { abortEarly: true })
  if (read.success) return read.output
  const [issue] = read.issues
  const where = excerpt(v.getDotPath(issue) ?? 'the top')
  throw refuse(`, but it is damaged at ${where}: ${excerpt(issue.message, 200)}. Save it again.`)
}
