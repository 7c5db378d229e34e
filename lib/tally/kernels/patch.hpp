#pragma once

// A sweep in patches keeps a part of its index space on chip, so that one stage of work can read
// what the stage before made for a neighbour, or for a whole row, with no trip to memory.
//
// The space has planes, rows and columns, and is taken for a torus, so a periodic shift is like any
// other. A team holds a *patch* of one plane, as *cells*: a tile each, of neighbouring rows. It
// marches through the planes. A stage that needs a later plane of another runs some planes behind
// it, its *lag*, and what a cell must remember meanwhile is in the Body's `Kept`. Within a plane,
// values pass through scratch: cells publish their edges in one *phase*, and read those beside them
// in the next. A patch that does not span the torus has a halo of cells that only compute for the
// others.
//
// On a GPU a cell is a thread, and what it keeps is in registers. On a CPU the team's one thread
// takes the cells in turn.

#include <tally/kernels/accumulate.hpp>
#include <tally/kernels/detail/merge.hpp>
#include <tally/kernels/memory.hpp>

namespace tally::kernels {

template <class Body>
inline constexpr bool is_in_patches = requires {
  typename Body::Kept;
};

/// What a cell publishes of a value that others read up to some rows and columns away, and where:
/// `Offset` bytes for each cell into the scratch.
template <int Offset, int Rows, int Columns>
struct Edge {
  static constexpr int offset = Offset, columns = Columns;

  /// The place of element k of pack p among those published, or -1.
  TALLY_INLINE static constexpr int slot(int p, int k, int packs, int width) {
    int const row = among_ends(p, Rows, packs), column = among_ends(k, Columns, width);
    if (row >= 0) return row * width + k;
    return column < 0 ? -1 : edge_elements(Rows, Columns, p + Rows, width) + column;
  }

 private:
  TALLY_INLINE static constexpr int among_ends(int index, int ends, int count) {
    int const middle = count > 2 * ends ? count - 2 * ends : 0;
    return index < ends ? index : index < ends + middle ? -1 : index - middle;
  }
};

namespace detail {

/// For a value that is at most one period out of range.
TALLY_INLINE int wrap(int value, int period) {
  return value < 0 ? value + period : value >= period ? value - period : value;
}

/// Where a cell is, by row and then by column.
struct Seat {
  int within[2];  ///< Its patch, in cells.
  int at[2];      ///< The space, in elements.
  bool exists;    ///< Whether it is part of the patch at all.
  bool is_interior;
  bool is_owned;  ///< Whether it is not in the halo, or past the end.
};

/// Parts of the indices of the cells around one: of the rows, and of the columns.
struct Neighbours {
  int parts[2][2 * longest_shift + 1];

  TALLY_INLINE int index(int down, int right) const {
    return parts[0][longest_shift + down] + parts[1][longest_shift + right];
  }
};

/// How far a team has got through its planes.
struct March {
  int plane;          ///< Of the stages that have no lag.
  int step;           ///< That plane, counted from the job's first.
  int first, planes;  ///< Of the job.
};

}  // namespace detail

/// What a phase of a Body works on. An `Interior` one is known to be far from any boundary.
template <class Body, class Context, bool Interior>
class Cell {
 public:
  static constexpr bool is_interior = Interior;
  static constexpr int packs = Body::packs, width = Body::width;
  using Tile = kernels::Tile<3, true, packs, width, Interior || !Body::ragged>;
  /// For values that are the same all along a row.
  using RowTile = kernels::Tile<3, true, packs, 1, Interior || !Body::ragged>;

  TALLY_INLINE Cell(Context const& context, detail::Seat const& seat,
                    detail::Neighbours const& neighbours, detail::March const& march)
      : context_(context), seat_(seat), neighbours_(neighbours), march_(march) {}

  TALLY_INLINE Tile tile(int lag = 0) const { return place<Tile>(plane(lag)); }
  TALLY_INLINE RowTile row(int lag = 0) const { return place<RowTile>(plane(lag)); }
  /// The same, and cheaper, if the cell `owns` it.
  TALLY_INLINE Tile own_tile(int lag) const {
    return place<Tile>(march_.first + march_.step - lag);
  }
  TALLY_INLINE RowTile own_row(int lag) const {
    return place<RowTile>(march_.first + march_.step - lag);
  }

  /// Whether the coordinate of element k of pack p along an axis is among `count` from `first`.
  /// GCC vectorises the `&` of such answers only if they are numbers.
  template <int Axis>
  TALLY_INLINE std::conditional_t<Context::gpu, bool, unsigned> within(int lag, int p, int k,
                                                                       int first, int count) const {
    int const at = Axis == 0 ? plane(lag) : Axis == 1 ? seat_.at[0] + p : seat_.at[1] + k;
    return static_cast<unsigned>(at - first) < static_cast<unsigned>(count);
  }

  /// Whether results are this cell's to store and to count.
  TALLY_INLINE bool owns(int lag) const {
    return seat_.is_owned &&
           static_cast<unsigned>(march_.step - lag) < static_cast<unsigned>(march_.planes);
  }
  TALLY_INLINE bool owns_row(int lag) const { return owns(lag) && seat_.within[1] == 0; }

  /// Starts on its way what the cell will load a few planes after `tile`. A team has few loads in
  /// flight, and none while it waits at a barrier.
  template <class Stored, Stride Kind, class AnyTile>
  TALLY_INLINE void prefetch(AnyTile const& tile, Access const& access, Index row) const {
    Index const inner = detail::inner_stride<Kind>(access);
    constexpr int planes_ahead = 3;
    Index const ahead = planes_ahead * access.strides[max_rank - 3];
    auto const first =
        reinterpret_cast<std::uintptr_t>(row_of<Stored>(access, row) + tile.first(access, inner));
    TALLY_UNROLL
    for (int p = 0; p < packs; ++p)
      detail::prefetch(first + (ahead + p * tile.pack_stride(access, inner)) * sizeof(Stored));
  }

  /// Lets other cells read a value in the next phase.
  template <class Form, class T>
  TALLY_INLINE void publish(Pack<T, width> const (&values)[packs]) const {
    if constexpr (Tile::unrolled) {
      T* const own = region<T>(Form::offset) + neighbours_.index(0, 0);
      TALLY_UNROLL
      for (int p = 0; p < packs; ++p) {
        TALLY_UNROLL
        for (int k = 0; k < width; ++k) {
          if (int const slot = Form::slot(p, k, packs, width); slot >= 0)
            own[slot * capacity()] = values[p][k];
        }
      }
    } else {
      Index const length = Index{grid().span[1]} * width;
      for (int p = 0; p < packs; ++p) {
        T* const own = line<T>(Form::offset, 0, p);
        memcpy(own, &values[p], width * sizeof(T));
        if (seat_.within[1] == 0) memcpy(own + length, &values[p], Form::columns * sizeof(T));
        if (seat_.within[1] == grid().span[1] - 1) {
          memcpy(own - length + width - Form::columns, &values[p][width - Form::columns],
                 Form::columns * sizeof(T));
        }
      }
    }
  }

  /// A published value, some rows and columns away, as a function of an element.
  template <class Form, int Rows, int Columns, class T>
  TALLY_INLINE auto beside(Pack<T, width> const (&values)[packs]) const {
    if constexpr (Tile::unrolled) {
      return [this, &values](int p, int k) TALLY_INLINED {
        int const down = cells_away(p + Rows, packs), right = cells_away(k + Columns, width);
        p += Rows - down * packs;
        k += Columns - right * width;
        if (down == 0 && right == 0) return values[p][k];
        return region<T>(Form::offset)[Form::slot(p, k, packs, width) * capacity() +
                                       neighbours_.index(down, right)];
      };
    } else {
      Pack<T const*, packs> lines;
      for (int p = 0; p < packs; ++p) {
        int const down = cells_away(p + Rows, packs);
        lines[p] = line<T>(Form::offset, down, p + Rows - down * packs) + Columns;
      }
      return [lines](int p, int k) TALLY_INLINED { return lines[p][k]; };
    }
  }

  /// Adds the cell's terms to those of its rows. In the next phase `row_total` has them all.
  template <class Reducer, int Offset, class... Terms>
  TALLY_INLINE void add_to_rows(typename Reducer::State (&totals)[packs],
                                Terms const&... terms) const {
    TALLY_UNROLL
    for (int p = 0; p < packs; ++p) {
      kernels::Tile<1, false, 1, width, Interior || !Body::ragged> const pack{
          {}, 0, {1, tile().width_of(p), 0}};
      auto* const shared = row_states<Reducer>(Offset, p);
      totals[p] = gpu || seat_.within[1] == 0 ? identity<Reducer>() : *shared;
      if (seat_.exists)
        accumulate_inline<Reducer>(pack, totals + p,
                                   [&](int, int k) TALLY_INLINED { return terms(p, k); }...);
      if constexpr (gpu) {
        detail::reduce_over_neighbours<Reducer, Body::row_lanes>(context_, totals[p]);
        if (Body::long_rows && context_.lane == 0) shared[seat_.within[1] / warp_lanes] = totals[p];
      } else {
        *shared = totals[p];
      }
    }
  }

  template <class Reducer, int Offset>
  TALLY_INLINE auto row_total(typename Reducer::State const (&totals)[packs], int p) const {
    if constexpr (gpu && !Body::long_rows) {
      return Reducer::finish(totals[p]);
    } else {
      auto const* const shared = row_states<Reducer>(Offset, p);
      auto total = shared[0];
      for (int warp = 1; warp < warps_in_row(); ++warp) Reducer::merge(total, shared[warp]);
      return Reducer::finish(total);
    }
  }

 private:
  static constexpr bool gpu = Context::gpu;

  /// Shifts are short, so this rounds down.
  TALLY_INLINE static constexpr int cells_away(int elements, int side) {
    return (elements + longest_shift * side) / side - longest_shift;
  }

  TALLY_INLINE Patching const& grid() const { return context_.geometry.patching; }
  TALLY_INLINE int extent(int axis) const {
    return static_cast<int>(context_.geometry.axes.extents[max_rank - 3 + axis]);
  }

  TALLY_INLINE int plane(int lag) const {
    // A load under a condition would keep a CPU's loop from vectorising.
    int const plane = march_.plane - lag, planes = extent(0);
    return lag > 0 && plane < 0         ? plane + planes
           : lag < 0 && plane >= planes ? plane - planes
                                        : plane;
  }

  template <class Shape>
  TALLY_INLINE Shape place(int plane) const {
    int const rows = extent(1) - seat_.at[0];
    int const columns = extent(2) - seat_.at[1];
    // As unsigned numbers, they multiply a stride in fewer instructions.
    return {{static_cast<unsigned>(plane), static_cast<unsigned>(seat_.at[0]),
             static_cast<unsigned>(seat_.at[1])},
            1,
            {rows < packs ? rows : packs, columns < Shape::width ? columns : Shape::width, 0}};
  }

  /// The cells that scratch has room for.
  TALLY_INLINE int capacity() const { return gpu ? Body::threads : grid().capacity; }
  template <class T>
  TALLY_INLINE T* region(int offset) const {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(context_.scratch) + offset * capacity());
  }
  /// Wide cells publish whole rows, between margins, so that a shift is one unaligned vector load.
  template <class T>
  TALLY_INLINE T* line(int offset, int down, int p) const {
    int const row = detail::wrap(seat_.within[0] + down, grid().span[0]) * packs + p;
    return region<T>(offset) + row * (grid().span[1] * width + 2 * row_margin) + row_margin +
           seat_.within[1] * width;
  }

  TALLY_INLINE int warps_in_row() const { return gpu ? grid().pitch / warp_lanes : 1; }
  template <class Reducer>
  TALLY_INLINE typename Reducer::State* row_states(int offset, int p) const {
    return region<typename Reducer::State>(offset) + (seat_.within[0] * packs + p) * warps_in_row();
  }

  Context const& context_;
  detail::Seat const& seat_;
  detail::Neighbours const& neighbours_;
  detail::March const& march_;
};

/// Adds all of a cell's terms to one total.
template <class Reducer, class Tile, class... Terms>
TALLY_INLINE void accumulate_cell(Tile const& tile, typename Reducer::State* total,
                                  Terms const&... terms) {
  kernels::Tile<1, false, Tile::packs, Tile::width, Tile::full> const along{{}, 0, tile.footprint};
  accumulate_inline<Reducer>(along, total, terms...);
}

/// Stores the elements that lie `inside` an array that is a little smaller than the space.
template <class T, Stride Kind, class Tile, class F, class Mask>
TALLY_INLINE void store_inside(Tile const& tile, Access const& access, Index row, F const& value,
                               Mask const& inside) {
  // The mask is a box, so the tile is inside if two corners are.
  if (tile.is_full() && inside(0, 0) && inside(Tile::packs - 1, Tile::width - 1))
    return store<T, Kind>(tile.as_full(), access, row, value);
  T* const start = row_of<T>(access, row);
  tile.for_each([&](int p, int k) TALLY_INLINED {
    if (inside(p, k)) start[position<Kind>(tile, access, p, k)] = value(p, k);
  });
}

}  // namespace tally::kernels
