"""Arrays that come from no other: makers, literals, and files that are loaded or streamed."""

import math

import numpy as np
from random_numbers import Numbers
from random_text import FLOATS, LIMIT

STORED = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64".split()


class Sources(Numbers):
    def data(self, shape, dtype):
        most = 1 if dtype == "bool" else self.pick(3, 9, LIMIT)
        least = 0 if dtype == "bool" or dtype.startswith("u") else self.pick(0, -most)
        values = np.random.default_rng(self.rng.getrandbits(32)).integers(least, most + 1, shape)
        return np.asarray(values, dtype)

    def source(self, shape, dtype):
        forms = [self.filled, self.counted, self.counted, self.loaded, self.loaded, self.loaded]
        forms += [self.drawn] * 2 * (not self.in_function)
        forms += [self.literal] * 3 * (0 < math.prod(shape) <= 20)
        return self.rng.choice(forms)(shape, dtype)

    def filled(self, shape, dtype):
        name = self.pick("zeros", "ones", "full", "full")
        fill, keyword = self.integer() * (name == "full"), f"dtype={self.type_name(dtype)}"
        alike = [v for v in self.variables if v.shape == shape]
        if alike and self.chance(0.6):
            model = self.rng.choice(alike)
            return self.call(f"{name}_like", model.name, fill, keyword * (model.dtype != dtype))
        same = [f"{v.name}.dtype" for v in self.variables if v.dtype == dtype]
        default = [""] * (dtype == ("int64" if fill else "float64"))
        return self.call(name, self.spell_shape(shape), fill, self.pick(keyword, *same, *default))

    def counted(self, shape, dtype):
        if not shape:
            return self.wrap(self.integer(), dtype)
        size, start, step = math.prod(shape), self.rng.randint(-5, 5), self.pick(1, 2, 7, -3)
        stop = start + size * step
        name, *arguments = self.pick(
            ("arange", self.spell_extent(size)),
            ("arange", start, start + size),
            ("arange", start, stop, step, f"dtype={self.pick('int32', 'float64')}"),
            ("linspace", start, stop - step, size),
            ("linspace", start, stop, size, "endpoint=False"),
        )
        text = self.call(name, *arguments) + f".reshape({shape})" * (len(shape) > 1)
        return self.wrap(f"{text} * {self.rng.randint(1, 30)} + {self.counter()}", dtype)

    def drawn(self, shape, dtype):
        bounds, scale = self.pick(("", " * 64"), (", -8, 8", ""), (", high=32", ""))
        seed = self.pick("", f", seed={self.rng.randint(0, 9)}", f", seed={2**40 + 3}")
        kind = self.pick("", *(f", dtype={name}" for name in FLOATS))
        text = f"floor(uniform({self.spell_shape(shape)}{bounds}{seed}{kind}){scale})"
        return self.wrap(text, dtype) if dtype == "bool" else self.cast(text, dtype)

    def literal(self, shape, dtype):
        values = self.data(shape, dtype).tolist()
        text = str(tuple(values) if shape and self.chance(0.2) else values)
        if len(shape) == 1 and self.chance(0.2):
            text = f"{values[:1]} * {shape[0] // 2} + {values[shape[0] // 2 :]}"
        is_default = dtype in ("bool", "int64", "float64") and self.chance(0.8)
        return self.call("array", text, "" if is_default else f"dtype={self.type_name(dtype)}")

    def store(self, values):
        """Puts an array in a file, in any order of bytes and axes. Returns what names it."""
        if self.chance(0.15):
            values = values.astype(values.dtype.newbyteorder())
        if self.chance(0.3):
            dataset = self.pick("", "group/") + self.name("data")
            self.files.setdefault("arrays.h5", {})[dataset] = values
            return f"'arrays.h5', '{dataset}'" + ", raw=True" * self.chance(0.2)
        path = self.name("data") + ".npy"
        self.files[path] = np.asfortranarray(values) if values.ndim and self.chance(0.2) else values
        return repr(path)

    def loaded(self, shape, dtype):
        if len(shape) in (1, 2) and 0 < math.prod(shape) < 2000 and self.chance(0.15):
            text, stored = self.text_table(shape), "float64"
        else:
            stored = dtype if self.chance(0.6) else self.pick(*STORED)
            text = f"load({self.store(self.data(shape, stored))})"
        return text if stored == dtype else self.cast(text, dtype)

    def text_table(self, shape):
        path, columns = self.name("data") + ".csv", shape[1] if shape[1:] else self.pick(1, 2, 3)
        rows = [[f"c{k}" for k in range(columns)], *self.data((shape[0], columns), "float64")]
        self.files[path] = "".join(",".join(map(str, row)) + "\n" for row in rows)
        if len(shape) == 1:
            return f"load('{path}', 'c{self.rng.randrange(columns)}')"
        return f"load('{path}')" + "[:, None]" * (columns == 1)

    def sparse(self, rows, columns):
        """A sparse matrix, with some entries repeated and some rows empty."""
        field = self.pick("real", "integer", "pattern")
        symmetry = self.pick("general", "symmetric") if rows == columns else "general"
        count = self.rng.randint(0, min(3 * max(rows, columns), 300))
        lines = [
            f"%%MatrixMarket matrix coordinate {field} {symmetry}",
            f"{rows} {columns} {count}",
        ]
        for _ in range(count):
            place = [self.rng.randint(1, rows), self.rng.randint(1, columns)]
            row, column = place if symmetry == "general" else sorted(place, reverse=True)
            lines.append(f"{row} {column}" + f" {self.rng.randint(-9, 9)}" * (field != "pattern"))
        path = self.name("data") + ".mtx"
        self.files[path] = "\n".join(lines) + "\n"
        return f"load('{path}')"

    def streamed(self, count, shape, stored):
        """A call of frames(), over one file or a pattern of several."""
        axis = self.pick(0, 0, self.rng.randint(0, len(shape)))
        values = self.data((*shape[:axis], count, *shape[axis:]), stored)
        keyword = f", axis={self.pick(axis, axis - values.ndim)}" if axis else ""
        if not 2 <= count <= 9 or self.chance(0.7):
            return f"frames({self.store(values)}{keyword})"
        if self.chance(0.5):
            parts, keyword = list(np.moveaxis(values, axis, 0)), ", axis=None"
        else:
            parts = np.split(values, [self.rng.randint(1, count - 1)], axis)
        stem = self.name("data")
        self.files |= {f"{stem}_{k}.npy": np.asarray(part) for k, part in enumerate(parts)}
        return f"frames('{stem}_*.npy'{keyword})"
