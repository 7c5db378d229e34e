#pragma once

// A rank's share in a table of bins.

#include <tally/library/detail/bin_sinks.hpp>
#include <tally/library/detail/share.hpp>

#include <memory>

namespace tally::detail {

/// For counts, or sums of weights, that are simply added.
template <class View>
Share share_table(View const& table, Word const* own) {
  using T = typename View::value_type;
  Share share = share_of<kernels::Sum<T>>(table.size(), own);
  share.result = table.data();
  share.deliver = [table](Word const* sums, Parcels& parcels) {
    for (std::size_t bin = 0; bin < table.size(); ++bin)
      parcels.send(table.data() + bin, from_bits<T>(sums[bin]));
  };
  return share;
}

/// Words of fixed point can be added only if all ranks have split their weights alike: with the
/// greatest scale that any has found for a bin, and with room for the terms of all.
struct CommonFormat {
  FixedPoint format{0};
  std::vector<Word> scales;
};

inline Share share_term_count(Index terms, std::shared_ptr<CommonFormat> const& common) {
  Share share = share_of<kernels::Sum<Index>>(1, nullptr);
  share.lift = [terms](Word const* /*own*/, Word* state) { *state = terms; };
  share.deliver = [common](Word const* all, Parcels& /*parcels*/) {
    common->format = FixedPoint(formulas::fixed_point_bits(static_cast<Index>(*all)));
  };
  return share;
}

inline Share share_scales(Word* scales, Index length, std::shared_ptr<CommonFormat> const& common) {
  Share share = share_of<kernels::Extreme<Index, true>>(length, scales);
  share.deliver = [=](Word const* greatest, Parcels& parcels) {
    common->scales.assign(greatest, greatest + length);
    for (Index bin = 0; bin < length; ++bin) parcels.send(scales + bin, greatest[bin]);
  };
  return share;
}

/// For the high words of all the bins, and then the low ones.
template <class View>
Share share_words(View const& table, Word const* own, std::shared_ptr<CommonFormat> const& common) {
  auto const length = static_cast<Index>(table.size());
  Share share = share_of<kernels::Sum<Index>>(2 * length, own);
  share.result = table.data();
  share.deliver = [=](Word const* words, Parcels& parcels) {
    JoinWords const join{common->format, common->scales.data(), words, words + length, nullptr};
    for (Index bin = 0; bin < length; ++bin) parcels.send(table.data() + bin, join.sum_of(bin));
  };
  return share;
}

}  // namespace tally::detail
