// Reads a result's preview. farm/preview/viewer_cache.py and props.py describe the files.
"use strict";
{
  const CHUNKS_KEPT = 6;
  const arrived = new Map();

  Drapefarm.received = (name, text) => arrived.set(name, text);

  // As a script, since a page that is opened from disk may fetch nothing.
  const loadText = (name) =>
    new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: `${document.body.dataset.root}media/${name}.js` });
      script.onload = script.onerror = () => {
        script.remove();
        if (arrived.has(name)) resolve(arrived.get(name));
        else reject(new Error("This sim's preview is missing or damaged. Run it again to make another."));
        arrived.delete(name);
      };
      document.head.append(script);
    });

  const loadBytes = async (name) => {
    const text = atob(await loadText(name));
    const packed = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
    return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  };

  // Takes one array of 4-byte values after another from a buffer.
  const reader = (buffer) => {
    let place = 0;
    const take = (Type, count) => new Type(buffer, (place += 4 * count) - 4 * count, count);
    return { take, isDone: () => place >= buffer.byteLength };
  };

  const decodedProps = (buffer) => {
    const [{ take, isDone }, frames, latest] = [reader(buffer), [], []];
    while (!isDone()) {
      frames.push(Array.from({ length: take(Uint32Array, 1)[0] }, (_, at) => {
        const [[isPlane, vertices, faces], pose] = [take(Uint32Array, 3), take(Float32Array, 12)];
        const points = vertices ? take(Float32Array, 3 * vertices) : latest[at].points;
        const triangles = faces ? take(Uint32Array, 3 * faces) : latest[at].triangles;
        return (latest[at] = { isPlane, pose, points, triangles, count: points.length / 3 });
      }));
    }
    return frames;
  };

  const posed = ({ pose, points, ...prop }) => ({
    ...prop,
    points: points.map((_, place) => {
      const [row, x] = [4 * (place % 3), place - (place % 3)];
      return pose[row] * points[x] + pose[row + 1] * points[x + 1] + pose[row + 2] * points[x + 2] + pose[row + 3];
    }),
  });

  Drapefarm.ViewerCache = class {
    #chunks = new Map();

    // A cache without `meshes` has only its curves.
    static async open(key) {
      const cache = Object.assign(new this(), JSON.parse(await loadText(`${key}/about.json`)), { key });
      if (!cache.chunk) return cache;
      const { take } = reader(await loadBytes(`${key}/meshes.bin`));
      let start = 0;
      cache.meshes = [...cache.garments, cache.body].map((each) => {
        const mesh = { triangles: take(Uint32Array, 3 * each.triangles), rest: take(Float32Array, 3 * each.vertices), start };
        if (each !== cache.body) take(Uint32Array, each.vertices);
        start += each.vertices;
        return { ...mesh, count: each.vertices };
      });
      return cache;
    }

    // The frame with this number: its origin, and from there its cloth, both bodies and its props.
    async frame(number) {
      const at = Math.min(Math.max(number - this.first, 0), this.frames - 1);
      const chunk = Math.floor(at / this.chunk);
      const { origin, values, marks, props } = (await this.#chunk(chunk))[at % this.chunk];
      if ((chunk + 1) * this.chunk < this.frames) this.#chunk(chunk + 1).catch(() => {});
      const points = (start, count) => Float32Array.from(values.subarray(3 * start, 3 * (start + count)), (value) => value * this.step);
      const body = this.meshes.at(-1);
      const [cleaned, animated] = [points(body.start, body.count), points(body.start + body.count, body.count)];
      cleaned.forEach((value, place) => (animated[place] += value));
      const garments = this.meshes.slice(0, -1).map(({ start, count }) => ({ points: points(start, count), marks: marks.subarray(start, start + count) }));
      return { origin, garments, cleaned, animated, props: props.map(posed) };
    }

    #chunk(number) {
      const chunk = this.#chunks.get(number) ?? this.#loaded(number);
      this.#chunks.delete(number);
      this.#chunks.set(number, chunk);
      if (this.#chunks.size > CHUNKS_KEPT) this.#chunks.delete(this.#chunks.keys().next().value);
      return chunk;
    }

    async #loaded(number) {
      const [cloth, props] = await Promise.all([loadBytes(`${this.key}/frames-${number}.bin`), this.has_props && loadBytes(`${this.key}/props-${number}.bin`)]);
      const byFrame = props ? decodedProps(props) : [];
      return this.#decoded(cloth).map((frame, at) => ({ ...frame, props: byFrame[at] ?? [] }));
    }

    #decoded(buffer) {
      const body = this.meshes.at(-1);
      const count = 3 * (body.start + 2 * body.count);
      const [speed, values, frames] = [new Int16Array(count), new Int16Array(count), []];
      for (let place = 0; place < buffer.byteLength; place += 12 + 2 * count + body.start) {
        const bytes = new Uint8Array(buffer, place + 12, 2 * count + body.start);
        for (let at = 0; at < count; at++) {
          speed[at] += (bytes[at] | (bytes[count + at] << 8)) - 128;
          values[at] += speed[at];
        }
        frames.push({ origin: new Float32Array(buffer.slice(place, place + 12)), values: values.slice(), marks: bytes.slice(2 * count) });
      }
      return frames;
    }
  };
}
