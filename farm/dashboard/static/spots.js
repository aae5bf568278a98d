// Where and when each finding shows on its garment. A spot is a finding of the report, with its vertices from the preview.
"use strict";
{
  Drapefarm.MARKS = { poke_through: 1, tangle: 2 }; // the bit that a frame has for each vertex with that fault

  Drapefarm.Spot = class {
    // The worst first.
    static all(cache, findings) {
      const spots = findings.map((finding) => new this(cache, finding)).filter((spot) => spot.vertices);
      return spots.sort((a, b) => b.severity - a.severity);
    }

    constructor(cache, finding) {
      const garment = cache.garments.findIndex(({ name }) => name === finding.garment);
      const isOwn = (each) => each.garment === garment && each.kind === finding.kind;
      Object.assign(this, { until: finding.last_frame }, cache.spots.find(isOwn), finding);
      Object.assign(this, { garment, name: finding.garment, curve: cache.curves.find(isOwn), first: cache.first });
    }

    // Through its first interval of bad frames, and after that whenever its check is over the limit.
    isBadOn(number) {
      if (number < this.frame || number > this.last_frame) return false;
      return number <= this.until || [this.worst_frame, this.last_frame].includes(number) || this.curve?.values[number - this.first] > this.curve?.limit;
    }

    verticesOn(number, frame) {
      const [bit, { marks }] = [Drapefarm.MARKS[this.kind], frame.garments[this.garment]];
      const marked = bit ? [...marks.keys()].filter((vertex) => marks[vertex] & bit) : [];
      return marked.length ? marked : (number > this.until && this.worst_vertices) || this.vertices;
    }
  };
}
