// Unpacking the page's data.

function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

const unpackJson = (base64) => inflate(base64).json();
const unpackBytes = async (base64) => new Uint8Array(await inflate(base64).arrayBuffer());

// What an object holds under a user's name, which may be that of a built-in property.
const entryOf = (object, name) => (object && Object.hasOwn(object, name) ? object[name] : undefined);
const rowsOn = (byChrom, chrom) => entryOf(byChrom, chrom) ?? [];
