tally_add_layer(
  plan
  SOURCES explain.cpp
          make_plan.cpp
          plan.cpp
          registers.cpp
          detail/allocate.cpp
          detail/arrange_axes.cpp
          detail/build_pass.cpp
          detail/cone.cpp
          detail/defer_exchanges.cpp
          detail/distribution.cpp
          detail/fuse_iterations.cpp
          detail/group.cpp
          detail/hoist.cpp
          detail/legalise.cpp
          detail/needs.cpp
          detail/pad_reductions.cpp
          detail/partition.cpp
          detail/rank_nodes.cpp
          detail/reproducible.cpp
          detail/rewrite.cpp
          detail/routine.cpp
          detail/share_across_edge.cpp
          detail/size_rings.cpp
          detail/tiling.cpp
  PUBLIC tally_graph)
