// Hot enough to be optimised; the change of type then makes V8 throw that code away.
function mix(state, item) {
  return (Math.imul(state, 31) + item.value) | 0;
}

let state = 1;
for (const make of [(i) => ({ value: i }), (i) => ({ other: 0, value: i / 2 })]) {
  for (let i = 0; i < 5e6; i++) state = mix(state, make(i));
  console.log(state);
}
