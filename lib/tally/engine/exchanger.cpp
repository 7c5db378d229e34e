#include <tally/engine/exchanger.hpp>

#include <tally/graph/queries.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace tally::engine {
namespace {

using graph::Box;

constexpr Index word_bytes = sizeof(kernels::Word);
/// A sum of more elements is worth a collective of its own, which MPI can spread over the ranks.
constexpr Index most_shared_elements = 2048;

Index padded(Index bytes) { return (bytes + word_bytes - 1) / word_bytes * word_bytes; }

/// Some elements in memory.
struct Strided {
  std::byte* first;
  std::vector<Index> strides;
};

}  // namespace

class Exchanger::Builder {
 public:
  Builder(Exchanger& made, plan::Plan const& plan, Locate const& locate)
      : made_(made), graph_(plan.program.graph), locate_(locate), rank_(made.transport_.rank) {}

  void build(plan::Exchange const& exchange) {
    std::vector<Item const*> merges;
    for (Item const& item : exchange.items) {
      graph::Node const& node = graph_[item.node];
      made_.results_.insert(item.result.buffer);
      if (auto const* move = node.as<graph::Move>())
        add_move(item, *move);
      else if (is_plain_sum(node))
        add_sum(item);
      else
        merges.push_back(&item);
    }
    add_merges(merges);
    for (auto const& [peer, pieces] : outgoing_)
      made_.sends_.push_back(message(peer, pieces, true));
    for (auto const& [peer, pieces] : incoming_)
      made_.receives_.push_back(message(peer, pieces, false));
  }

  std::byte* allocate(Index bytes, bool is_for_host) {
    char const* const label = "tally::exchange";
    bytes = std::max(bytes, word_bytes);
    return made_.staging_
        .emplace_back(is_for_host || !made_.transport_.takes_memory_of(Device::backend())
                          ? Device::allocate_pinned(label, bytes)
                          : made_.device_.allocate(label, bytes))
        .get();
  }

  static void copy(Copies& copies, Strided const& to, Strided const& from, Shape const& shape,
                   Index element_bytes) {
    if (element_count(shape) == 0) return;
    BoxCopy& box = copies.boxes.emplace_back(
        BoxCopy::of(to.first, to.strides, from.first, from.strides, shape, element_bytes));
    box.first = std::exchange(copies.steps, copies.steps + box.steps());
  }

 private:
  using Item = plan::Exchange::Item;
  struct Piece {
    Item const* item;
    Box box;
  };

  bool is_plain_sum(graph::Node const& node) const {
    graph::Merge const& merge = *node.as<graph::Merge>();
    return merge.is_prefix || (merge.reducer == graph::Reducer::sum && !merge.split &&
                               element_count(node.shape) > most_shared_elements);
  }

  Index element_bytes(Item const& item) const { return size_of(graph_[item.node].type); }
  Index bytes_of(Piece const& piece) const { return piece.box.size() * element_bytes(*piece.item); }
  graph::Move const& move_of(Item const& item) const {
    return *graph_[item.node].as<graph::Move>();
  }

  Strided in_block(std::byte* block, graph::Split const& split, Box const& box, Index bytes) const {
    Index const offset = box.is_empty() ? 0 : split.offset_of(rank_, box.first);
    return {block + offset * bytes, strides_of(split.block)};
  }
  Strided in_result(Piece const& piece) const {
    return in_block(locate_(piece.item->result, 0), *move_of(*piece.item).to, piece.box,
                    element_bytes(*piece.item));
  }

  void pack(Piece const& piece, Strided const& to) {
    Index const bytes = element_bytes(*piece.item);
    for (int turn = 0; turn < 2; ++turn) {
      Strided const from = in_block(locate_(piece.item->operands[0], turn),
                                    *move_of(*piece.item).from, piece.box, bytes);
      copy(made_.packing_[turn], to, from, piece.box.shape(), bytes);
    }
  }
  void unpack(Piece const& piece, std::byte* from) {
    copy(made_.unpacking_, in_result(piece), {from, strides_of(piece.box.shape())},
         piece.box.shape(), element_bytes(*piece.item));
  }
  void pack_words(plan::Operand const& operand, std::byte* to, Index count) {
    for (int turn = 0; turn < 2; ++turn)
      copy(made_.packing_[turn], {to, {1}}, {locate_(operand, turn), {1}}, {count}, word_bytes);
  }
  void deliver(Item const& item, std::byte* from) {
    copy(made_.unpacking_, {locate_(item.result, 0), {1}}, {from, {1}},
         {element_count(graph_[item.node].shape)}, element_bytes(item));
  }

  /// Fills a result with zeros before anything else comes to it.
  void clear(Item const& item) {
    std::byte* const zero = allocate(word_bytes, true);
    std::fill_n(zero, word_bytes, std::byte{});
    copy(made_.clearing_, {locate_(item.result, 0), {1}}, {zero, {0}},
         {element_count(graph_[item.node].shape)}, element_bytes(item));
  }

  void add_move(Item const& item, graph::Move const& move) {
    auto const piece = [&](int from, int to) {
      return Piece{&item, intersect(move.from->parts[from].box, move.to->parts[to].box)};
    };
    // Padding may be any number, but not any byte is a bool.
    if (graph_[item.node].type == Type::boolean) clear(item);
    int const ranks = move.to->ranks();
    if (move.to->is_repeated()) {
      std::vector<Index> starts{0};
      for (int from = 0; from < ranks; ++from)
        starts.push_back(starts.back() + bytes_of(piece(from, rank_)));
      std::byte* const all = allocate(starts.back(), false);
      Piece const own = piece(rank_, rank_);
      pack(own, {all + starts[rank_], strides_of(own.box.shape())});
      for (int from = 0; from < ranks; ++from) unpack(piece(from, rank_), all + starts[from]);
      made_.gatherings_.push_back({all, std::move(starts)});
      return;
    }
    pack(piece(rank_, rank_), in_result(piece(rank_, rank_)));
    for (int peer = 0; peer < ranks; ++peer) {
      if (peer == rank_) continue;
      if (Piece out = piece(rank_, peer); !out.box.is_empty()) outgoing_[peer].push_back(out);
      if (Piece in = piece(peer, rank_); !in.box.is_empty()) incoming_[peer].push_back(in);
    }
  }

  ranks::Message message(int peer, std::vector<Piece> const& pieces, bool is_sent) {
    Index bytes = 0;
    for (Piece const& piece : pieces) bytes += padded(bytes_of(piece));
    std::byte* const first = allocate(bytes, false);
    for (std::byte* next = first; Piece const& piece : pieces) {
      is_sent ? pack(piece, {next, strides_of(piece.box.shape())}) : unpack(piece, next);
      next += padded(bytes_of(piece));
    }
    return {peer, {first, first + bytes}};
  }

  void add_sum(Item const& item) {
    graph::Node const& node = graph_[item.node];
    Sum const sum{&node, allocate(graph::bytes_of(node), false),
                  allocate(graph::bytes_of(node), false)};
    made_.sums_.push_back(sum);
    pack_words(item.operands[0], sum.own, element_count(node.shape));
    if (node.as<graph::Merge>()->is_prefix && rank_ == 0)
      clear(item);
    else
      deliver(item, sum.all);
  }

  void add_merges(std::vector<Item const*> const& items) {
    States& states = made_.states_;
    for (Item const* item : items) states.add(graph_[item->node]);
    made_.own_states_ = allocate(states.bytes(), true);
    made_.all_states_ = allocate(states.bytes(), true);
    states.clear(made_.own_states_);
    for (int number = 0; Item const* item : items) {
      graph::Node const& node = graph_[item->node];
      for (std::size_t word = 0; word < item->operands.size(); ++word) {
        std::byte* const to = made_.own_states_ + states.offset_of(number, word);
        if (auto const& split = node.as<graph::Merge>()->split)
          pack_box_of_words(item->operands[word], *split, to);
        else
          pack_words(item->operands[word], to, element_count(node.shape));
      }
      deliver(*item, made_.finished_.emplace_back(allocate(graph::bytes_of(node), true)));
      ++number;
    }
  }

  void pack_box_of_words(plan::Operand const& operand, graph::Split const& split, std::byte* to) {
    Box const& box = split.parts[rank_].box;
    std::vector<Index> const strides = strides_of(split.whole);
    to += std::inner_product(strides.begin(), strides.end(), box.first.begin(), Index{0}) *
          word_bytes;
    for (int turn = 0; turn < 2; ++turn) {
      copy(made_.packing_[turn], {to, strides},
           in_block(locate_(operand, turn), split, box, word_bytes), box.shape(), word_bytes);
    }
  }

  Exchanger& made_;
  graph::Graph const& graph_;
  Locate const& locate_;
  int rank_;
  std::map<int, std::vector<Piece>> outgoing_, incoming_;  ///< By peer.
};

Exchanger::Exchanger(Device const& device, plan::Plan const& plan, plan::Exchange const& exchange,
                     ranks::Transport const& transport, Locate const& locate,
                     kernels::Clock* status)
    : device_(device), transport_(transport) {
  Builder builder(*this, plan, locate);
  builder.build(exchange);
  seen_ = new (builder.allocate(sizeof(kernels::Clock), true)) kernels::Clock;
  for (Copies& packing : packing_) {
    Builder::copy(packing, {reinterpret_cast<std::byte*>(seen_), {1}},
                  {reinterpret_cast<std::byte*>(status), {1}},
                  {sizeof(kernels::Clock) / word_bytes}, word_bytes);
  }
  for (Copies* const copies : {&clearing_, &packing_[0], &packing_[1], &unpacking_})
    copies->uploaded = uploads_(copies->boxes);
}

bool Exchanger::is_needed_by(plan::Pass const& pass) const {
  return std::holds_alternative<plan::Exchange>(pass.work) ||
         std::ranges::any_of(pass.effects.reads, [&](int id) { return results_.contains(id); });
}

void Exchanger::queue(Copies const& copies) const {
  device_.copy_boxes(copies.uploaded, std::ssize(copies.boxes), copies.steps);
}

bool Exchanger::has_ended() const {
  return seen_->failure != 0 ||
         (moment_.stoppable &&
          moment_.depth * kernels::time_of_depth + moment_.counter >= seen_->end);
}

void Exchanger::post() {
  await_packing_();
  if (!has_ended()) transport_.post(sends_, receives_);
}

// A CPU's passes do not return until they are done, so its messages must leave before them.
void Exchanger::start(kernels::Moment const& moment) {
  moment_ = moment;
  queue(clearing_);
  queue(packing_[moment.turn % 2]);
  await_packing_ = device_.mark();
  if (!Device::is_gpu()) post();
}

void Exchanger::finish() {
  Region const region("tally::exchange");
  if (Device::is_gpu()) post();
  if (has_ended()) return;
  transport_.wait();
  for (auto const& [all, starts] : gatherings_) transport_.all_gather(all, starts);
  for (auto const& [node, own, all] : sums_) {
    transport_.sum(node->type, own, all, element_count(node->shape),
                   node->as<graph::Merge>()->is_prefix);
  }
  states_.merge(transport_, own_states_, all_states_);
  for (int item = 0; item < std::ssize(finished_); ++item)
    states_.finish(item, all_states_, finished_[item]);
  queue(unpacking_);
}

}  // namespace tally::engine
