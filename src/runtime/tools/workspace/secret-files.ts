// Which files hold secrets, so that the file tools keep them from the model: by name, by being another name for such a
// file, and for private keys by how they begin.
import { readdir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { type FileId, idOf } from '../../../sqlite/open-files.ts'

/** Each matches the end of a path, from the start of a name. */
const secretNames = [
  /\.env(rc)?([._ -][^/]*)?|([^/]+\.)?env\.local|[^/]+\.env|\.envs\/.+|\.dev\.vars(\.[^/]+)?|\.flaskenv/,
  /[._](npmrc|pypirc|netrc|pgpass|my\.cnf|htpasswd|git-credentials|vault-token|s3cfg|dockercfg|boto|pg_service\.conf|terraformrc)/,
  /\.?(credentials|secrets?)(\.(\w+\.)?(json|ya?ml|toml|ini|txt|csv|xml|properties))?|(client_secret[^/]*|local\.settings)\.json/,
  /id_(rsa|dsa|ecdsa|ed25519)(_sk)?|[^/]+\.(key|ppk|p8|p12|pfx|jks|keystore|tfvars|tfvars\.json|tfstate|tfstate\.backup)/,
  /\.(ssh|aws|azure|gnupg|kube|secrets)\/.+|\.docker\/config\.json|\.git\/(.+\/)?config|kubeconfig/,
]
/** What editors and file managers add to the name of a copy. Emacs puts a "#" before it too. */
const copySuffix = /\.(bak|backup|old|orig|save)|~|#| copy/
const secretPath = new RegExp(
  `(^|/)#?(${secretNames.map(({ source }) => source).join('|')})(${copySuffix.source})?$`,
  'i',
)
const harmlessName = /(^|[/._-])(example|sample|template|tmpl|dist)(\.\w+)?$|\.pub$/i

/** A PEM file or a service account's JSON. Source code that mentions such a header does not begin so. */
const keyFile = /^\s*(-----BEGIN |Bag Attributes|\{)/
const keyBlock = /(^|"private_?key": ?")-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----/im

export function isSecretName(path: string): boolean {
  return secretPath.test(path) && !harmlessName.test(path)
}

export function isPrivateKey(head: Buffer): boolean {
  const text = new TextDecoder().decode(head)
  return keyFile.test(text) && keyBlock.test(text)
}

/** The files that a folder's hidden names lead to, by link or not. */
export async function linkedFiles(folder: string, isHidden: (place: string) => boolean): Promise<FileId[]> {
  const places = (await readdir(folder).catch(() => [])).map((name) => join(folder, name)).filter(isHidden)
  const found = await Promise.all(places.map((place) => stat(place, { bigint: true }).catch(() => undefined)))
  return found.flatMap((stats) => (stats?.isFile() ? idOf(stats) : []))
}
