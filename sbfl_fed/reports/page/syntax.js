// Just enough colouring to make Python readable. Other languages stay plain.

const KEYWORDS =
  "False None True and as assert async await break class continue def del elif else except finally for from " +
  "global if import in is lambda nonlocal not or pass raise return try while with yield";
const TOKEN = new RegExp(
  [
    "(?<comment>#.*)",
    String.raw`(?<string>"""(?:\\[^]|[^\\])*?"""|'''(?:\\[^]|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')`,
    String.raw`(?<name>\b(?<=\b(?:def|class) )\w+)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
    String.raw`(?<numeral>\b\d[\w.]*)`,
  ].join("|"),
  "g",
);
const MAX_COLOURED_LINES = 30000;

// For each line, its pieces as [text, class]. Strings may span lines, so a file is read in one pass.
function tokenize(file) {
  if (!file.name.endsWith(".py") || file.lines.length > MAX_COLOURED_LINES) return null;
  const text = file.lines.join("\n");
  const lines = [[]];
  const add = (piece, kind) =>
    piece.split("\n").forEach((part, index) => {
      if (index) lines.push([]);
      if (part) lines.at(-1).push([part, kind]);
    });
  let end = 0;
  for (const match of text.matchAll(TOKEN)) {
    add(text.slice(end, match.index));
    add(match[0], Object.keys(match.groups).find((kind) => match.groups[kind]));
    end = match.index + match[0].length;
  }
  add(text.slice(end));
  return lines;
}

function coloured(file, line) {
  file.tokens ??= tokenize(file);
  const pieces = file.tokens?.[line - 1] ?? [[file.lines[line - 1]]];
  return pieces.map(([text, kind]) => (kind ? el(`span.${kind}`, text) : text));
}
