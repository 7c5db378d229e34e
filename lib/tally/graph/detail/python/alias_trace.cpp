#include <tally/graph/detail/python/alias_trace.hpp>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace tally::graph::detail {
namespace {

bool may_overlap(Span const& a, Span const& b) {
  auto const ends = [](Span const& span) {
    return std::minmax({span.start, span.start + span.step * (span.count - 1)});
  };
  auto const period = [](Span const& span) { return span.count > 1 ? span.step : 0; };
  Index const common = std::gcd(period(a), period(b));
  return a.count > 0 && b.count > 0 && ends(a).first <= ends(b).second &&
         ends(b).first <= ends(a).second && (common == 0 || (a.start - b.start) % common == 0);
}

bool may_overlap(Box const& a, Box const& b) {
  return a.size() != b.size() ||
         std::equal(a.begin(), a.end(), b.begin(),
                    [](Span const& x, Span const& y) { return may_overlap(x, y); });
}

}  // namespace

class Aliases::Replay {
 public:
  explicit Replay(Aliases const& trace) : trace_(trace) { run(0, trace.events_.size()); }

  /// The places in the trace of each write, and of a read that misses it.
  std::set<std::pair<std::size_t, std::size_t>> stale;

 private:
  /// What is known of a slot. Its boxes are parts of the array that first had the memory.
  struct Holding {
    Box box;
    bool is_owner = true;  ///< Whether it has that array's coordinates.
    std::set<int> peers;
    std::set<std::pair<std::size_t, Box>> missed;  ///< Writes, by their place in the trace.

    Box locate(Reference const& part) const { return is_owner ? part.box : box; }
    bool operator==(Holding const&) const = default;
  };

  /// It lacks the slots that have their memory to themselves, and have missed nothing.
  using Holdings = std::map<int, Holding>;

  static void merge(Holdings& into, Holdings const& other) {
    for (auto const& [slot, holding] : other) {
      auto const [entry, is_new] = into.emplace(slot, holding);
      if (is_new) continue;
      Holding& joint = entry->second;
      joint.is_owner = joint.is_owner && holding.is_owner;
      if (joint.box != holding.box) joint.box.clear();
      joint.peers.insert(holding.peers.begin(), holding.peers.end());
      joint.missed.insert(holding.missed.begin(), holding.missed.end());
    }
  }

  void run(std::size_t begin, std::size_t end) {
    for (now_ = begin; now_ < end; ++now_)
      std::visit([this](auto const& event) { apply(event); }, trace_.events_[now_]);
  }

  void apply(Bind const& bind) {
    Holding next;
    if (int const source = bind.to.slot; source != no_slot) {
      Holding const& from = holdings_[source];
      next = {from.locate(bind.to), from.is_owner && bind.to.is_same, {source}, from.missed};
      for (int const peer : from.peers) {
        if (may_overlap(holdings_[peer].box, next.box)) next.peers.insert(peer);
      }
      next.peers.erase(bind.slot);
    }
    auto const old = holdings_.extract(bind.slot);
    for (int const peer : next.peers) holdings_[peer].peers.insert(bind.slot);
    for (int const peer : old ? old.mapped().peers : std::set<int>{}) {
      if (next.peers.contains(peer)) continue;
      holdings_[peer].peers.erase(bind.slot);
      forget_if_alone(peer);
    }
    holdings_[bind.slot] = std::move(next);
    forget_if_alone(bind.slot);
  }

  void forget_if_alone(int slot) {
    if (holdings_[slot].peers.empty() && holdings_[slot].missed.empty()) holdings_.erase(slot);
  }

  void apply(Written const& written) {
    Write const& write = trace_.writes_[written.write];
    auto const writer = holdings_.find(write.part.slot);
    if (writer == holdings_.end()) return;
    Box const box = writer->second.locate(write.part);
    bool const replaces = write.source && writer->second.is_owner;
    // Writing a view back to where it is from mends the array, and leaves the view as it is.
    if (replaces)
      std::erase_if(writer->second.missed,
                    [&](auto const& missed) { return missed.second == box; });
    for (int const peer : writer->second.peers) {
      Holding& other = holdings_[peer];
      if (!replaces || peer != write.source->slot || !write.source->is_same || other.box != box)
        other.missed.emplace(now_, box);
    }
  }

  void apply(Read const& read) {
    auto const reader = holdings_.find(read.part.slot);
    if (reader == holdings_.end()) return;
    for (auto const& [write, box] : reader->second.missed) {
      if (may_overlap(box, reader->second.locate(read.part))) stale.emplace(write, now_);
    }
  }

  void apply(Leave const& /*leave*/) { merge(left_, holdings_); }

  void apply(EndOfCall const& end) {
    if (auto const returned = returned_.extract(end.frame)) merge(holdings_, returned.mapped());
  }

  /// In another iteration, the same index picks another element.
  void forget_indices() {
    auto const vague = [](Box box) {
      for (Span& span : box) span.index = span.index == no_node ? no_node : ops::greatest<NodeId>();
      return box;
    };
    for (auto& [slot, holding] : holdings_) {
      holding.box = vague(holding.box);
      for (auto const& [write, box] : std::exchange(holding.missed, {}))
        holding.missed.emplace(write, vague(box));
    }
  }

  /// Goes round until the block starts with nothing new. Only a loop must run, or can be left.
  void apply(Block const& block) {
    std::size_t const begin = now_ + 1;
    Holdings top = holdings_;
    if (block.returns_from) {
      run(begin, block.end);
      merge(returned_[*block.returns_from], std::exchange(holdings_, std::move(top)));
      now_ = block.end - 1;
      return;
    }
    Holdings outer = block.least == 0 ? Holdings{} : std::exchange(left_, {});
    for (Index round = 0; round < block.most; ++round) {
      holdings_ = top;
      run(begin, block.end);
      if (block.most > 1) forget_indices();
      Holdings const before = top;
      merge(top, holdings_);
      if (top == before) break;
    }
    merge(holdings_, block.least == 0 ? top : std::exchange(left_, std::move(outer)));
    now_ = block.end - 1;
  }

  Aliases const& trace_;
  std::size_t now_ = 0;
  Holdings holdings_, left_;
  std::map<int, Holdings> returned_;  ///< By frame.
};

int Aliases::slot_of(int frame, std::string const& name, int item) {
  auto const [entry, is_new] = slots_[frame].try_emplace({name, item}, names_.size());
  if (is_new && frame > 0) temporaries_.push_back(entry->second);
  if (is_new) names_.push_back(name);
  return entry->second;
}

int Aliases::temporary() {
  names_.emplace_back();
  return temporaries_.emplace_back(static_cast<int>(names_.size()) - 1);
}

void Aliases::end_statement() {
  for (int const slot : std::exchange(temporaries_, {})) bind(slot, {});
}

void Aliases::bind(int slot, Reference const& to) { events_.emplace_back(Bind{slot, to}); }

void Aliases::write(Reference const& part, Place const& place,
                    std::optional<Reference> const& source) {
  if (part.slot == no_slot) return;
  events_.emplace_back(Written{writes_.size()});
  writes_.push_back({part, place, source});
}

void Aliases::read(Reference const& part, int line, NodeId result) {
  if (part.slot != no_slot) events_.emplace_back(Read{part, line, result});
}

std::size_t Aliases::open(Index least, Index most) {
  events_.emplace_back(Block{least, most});
  return events_.size() - 1;
}

std::size_t Aliases::open_return(int frame) {
  events_.emplace_back(Block{0, 1, frame});
  return events_.size() - 1;
}

void Aliases::close(std::size_t mark) { std::get<Block>(events_[mark]).end = events_.size(); }

std::vector<Aliases::StaleRead> Aliases::stale_reads() const {
  if (writes_.empty()) return {};
  Replay const replay(*this);
  std::vector<StaleRead> reads;
  for (auto const& [write, place] : replay.stale) {
    auto const& [part, line, result] = std::get<Read>(events_[place]);
    reads.push_back(
        {writes_[std::get<Written>(events_[write]).write].place, names_[part.slot], line, result});
  }
  return reads;
}

}  // namespace tally::graph::detail
