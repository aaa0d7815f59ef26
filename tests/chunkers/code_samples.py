"""For each language, a small file and the definitions in it, as `trail:first line-last line`."""

SAMPLES = {
    "a.py": (
        """import os
LIMIT = 3
type Pair[T] = tuple[T, T]

class Cart:
    # Adds one.
    @property
    def add(self):
        total = 1
        def inner(): ...
if os.name:
    async def fetch(): ...
for item in ():
    other = 1
""",
        "LIMIT:2-2 Pair:3-3 Cart:5-10 Cart.add:6-10 Cart.add.inner:10-10 fetch:12-12",
    ),
    "a.js": (
        """const fs = require("fs");
export const MAX = 3;
/** Doc. */
export const load = async (path) => {
  const text = 1;
};
class Cart {
  add() {}
  onClick = () => {};
}
Cart.prototype.clear = function () {};
(function () {
  function hidden() {}
})();
module.exports.run = () => {};
const api = { get(id) { return id; } };
""",
        "MAX:2-2 load:3-6 Cart:7-10 Cart.add:8-8 Cart.onClick:9-9 Cart.clear:11-11 hidden:13-13 run:15-15 "
        "api:16-16 api.get:16-16",
    ),
    "a.ts": (
        """export type Id = string;
export interface Store { get(id: Id): void }
enum Colour { Red }
namespace Shapes {
  export abstract class Shape {
    @logged
    area(): number { return 0; }
  }
}
export function parse(a: string): void;
export function parse(a: unknown) {}
""",
        "Id:1-1 Store:2-2 Store.get:2-2 Colour:3-3 Shapes:4-9 Shapes.Shape:5-8 Shapes.Shape.area:6-7 parse:11-11",
    ),
    "a.tsx": (
        "export const Button = () => <b>hi</b>;\nexport default function App() { return <Button />; }\n",
        "Button:1-1 App:2-2",
    ),
    "a.go": (
        """package a
const (
\tA = 1
\tB = 2
)
// Stack holds items.
type Stack[T any] struct{}
func (s *Stack[T]) Push(v T) {
\tvar n = 1
}
type Reader interface {
\tRead() error
}
func New() {}
""",
        "A:3-3 B:4-4 Stack:6-7 Stack.Push:8-10 Reader:11-13 Reader.Read:12-12 New:14-14",
    ),
    "a.rs": (
        """mod other;
/// A point.
#[derive(Debug)]
pub struct Point<T>(T);
impl<T> fmt::Display for Point<T> {
    fn fmt(&self) { let x = 1; }
}
macro_rules! square { ($x:expr) => { $x * $x }; }
const MAX: u8 = 1;
type Id = u8;
mod tests {
    trait Shape { fn area(&self); }
}
""",
        "Point:2-4 Point:5-7 Point.fmt:6-6 square:8-8 MAX:9-9 Id:10-10 tests:11-13 tests.Shape:12-12 "
        "tests.Shape.area:12-12",
    ),
    "A.java": (
        """package a;
public class Cart {
    static final int MAX = 3;
    private int size;
    /** Adds. */
    @Override
    public void add() { int n = 1; }
    enum State { OPEN; void close() {} }
}
record Item(int id) {}
""",
        "Cart:2-9 Cart.MAX:3-3 Cart.add:5-7 Cart.State:8-8 Cart.State.close:8-8 Item:10-10",
    ),
    "a.kt": (
        """const val MAX = 3
typealias Id = String
class Cart {
    fun add() {
        val n = 1
    }
    companion object {
        fun empty() = Cart()
    }
}
object Registry
fun String.shout() = this
""",
        "MAX:1-1 Id:2-2 Cart:3-10 Cart.add:4-6 Cart.empty:8-8 Registry:11-11 shout:12-12",
    ),
    "a.scala": (
        """trait Shape { def area: Double }
object Shapes {
  val Pi = 3.14
  def unit(): Int = {
    val n = 1
    n
  }
}
case class Circle(r: Double)
""",
        "Shape:1-1 Shape.area:1-1 Shapes:2-8 Shapes.Pi:3-3 Shapes.unit:4-7 Circle:9-9",
    ),
    "a.c": (
        """#define MAX 3
#define SQUARE(x) ((x) * (x))
typedef struct { int x; } point_t;
struct node { struct node *next; };
static char *name(void);
#ifdef DEBUG
static char *
name(void)
{
    struct node n = {0};
}
#endif
static const int sizes[] = {1, 2};
typedef void (*callback)(int);
int elsewhere(int);
""",
        "MAX:1-1 SQUARE:2-2 point_t:3-3 node:4-4 name:7-11 sizes:13-13 callback:14-14 elsewhere:15-15",
    ),
    "a.cpp": (
        """namespace geo {
template <typename T>
class Box {
 public:
  T &get() { return v; }
  struct Side { int n; };
};
void Shape::draw() {}
Shape::~Shape() {}
template <typename T> bool Box<T>::operator<(int) const { return true; }
using Id = int;
}
namespace { void quiet() {} }
""",
        "geo:1-12 geo.Box:2-7 geo.Box.get:5-5 geo.Box.Side:6-6 geo.Shape.draw:8-8 geo.Shape.~Shape:9-9 "
        "geo.Box.operator<:10-10 geo.Id:11-11 quiet:13-13",
    ),
    "c.h": ("int open_file(const char *class);\n", "open_file:1-1"),
    "cpp.h": ("class Shape {\n public:\n  void draw();\n};\n", "Shape:1-4 Shape.draw:3-3"),
    "export.h": ("class API Shape {\n public:\n  void draw() {}\n};\n", "Shape:1-4 Shape.draw:3-3"),
    "a.cs": (
        """namespace Shop {
    public class Cart {
        const int Max = 3;
        public int Size { get; set; }
        /// <summary>Adds.</summary>
        [Obsolete]
        public void Add() { var n = 1; }
    }
}
""",
        "Shop:1-9 Shop.Cart:2-8 Shop.Cart.Max:3-3 Shop.Cart.Size:4-4 Shop.Cart.Add:5-7",
    ),
    "a.rb": (
        """module Shop
  # A cart.
  class Cart < Base
    MAX = 3
    def add(item)
      n = 1
    end
    class << self
      def empty; end
    end
  end
end
class Shop::Till; end
""",
        "Shop:1-12 Shop.Cart:2-11 Shop.Cart.MAX:4-4 Shop.Cart.add:5-7 Shop.Cart.empty:9-9 Shop.Till:13-13",
    ),
    "a.php": (
        """<?php
namespace Shop;
class Cart {
    const MAX = 3;
    /** Adds. */
    public function add() { $n = 1; }
}
function total() {}
""",
        "Cart:3-7 Cart.MAX:4-4 Cart.add:5-6 total:8-8",
    ),
    "a.swift": (
        """protocol Shape { func area() -> Double }
struct Circle {
    let radius: Double
    init() {
        let n = 1
    }
}
extension Circle: Shape {
    /// The area.
    func area() -> Double { 0 }
}
""",
        "Shape:1-1 Shape.area:1-1 Circle:2-7 Circle.radius:3-3 Circle.init:4-6 Circle:8-11 Circle.area:9-10",
    ),
    "a.ex": (
        """defmodule Shop.Cart do
  use GenServer
  @doc "Adds."
  @spec add(term) :: term
  def add(item) when is_map(item) do
    n = 1
  end
  defp empty, do: []
  defmacro twice(x), do: x
end
""",
        "Shop.Cart:1-10 Shop.Cart.add:3-7 Shop.Cart.empty:8-8 Shop.Cart.twice:9-9",
    ),
    "a.lua": (
        """local M = {}
-- Adds.
function M.add(a)
  local n = 1
end
function M:clear() end
local function hidden() end
M.run = function() end
""",
        "M:1-1 M.add:2-5 M.clear:6-6 hidden:7-7 M.run:8-8",
    ),
    "a.sh": (
        "readonly ROOT=/srv\n# Deploys.\ndeploy() {\n  n=1\n}\nfunction clean { :; }\n",
        "ROOT:1-1 deploy:2-5 clean:6-6",
    ),
    "bin/release": ("#!/usr/bin/env bash\nrelease() { :; }\n", "release:2-2"),
    "bin/manage": ("#!/usr/bin/python3.11 -u\ndef main(): ...\n", "main:2-2"),
    "UPPER.PY": ("def shout(): ...\n", "shout:1-1"),
    "file_namespace.cs": (
        """using System;
namespace Shop.Api;

/// <summary>A cart.</summary>
public class Cart(int size)
{
    public int Total() => 1;
    public int this[int at] => 1;
    public static Cart operator +(Cart a, Cart b) => a;
    public static implicit operator bool(Cart a) => true;
}
static class Carts
{
    extension(Cart cart) { public bool IsEmpty => true; }
}
""",
        "Shop.Api:2-15 Shop.Api.Cart:4-11 Shop.Api.Cart.Total:7-7 Shop.Api.Cart.this:8-8 Shop.Api.Cart.operator +:9-9 "
        "Shop.Api.Cart.operator bool:10-10 Shop.Api.Carts:12-15 Shop.Api.Carts.IsEmpty:14-14",
    ),
    "comments.scala": (
        """object Jobs:
  def start(): Int =
    3
    // Still in start.

  /** Deletes everything. */
  def wipe(x: Int) = x match
    case _ =>
      4 // Still in wipe.

// About Other.
class Other {
  def a =
    1
  /** About b. */
  def b = 2
}
""",
        "Jobs:1-9 Jobs.start:2-4 Jobs.wipe:6-9 Other:11-17 Other.a:13-14 Other.b:15-16",
    ),
    "comments.py": (
        "class A:\n    def a(self):\n        b()\n        # In a.\n    # About c.\n    def c(self):\n        d()\n",
        "A:1-7 A.a:2-4 A.c:5-7",
    ),
    "comments.rb": ("def a\n  1\n  # In a.\nend\n# About b.\ndef b\nend\n", "a:1-4 b:5-7"),
    "comments.lua": ("function a()\n  -- In a.\nend\n-- About b.\nfunction b() end\n", "a:1-3 b:4-5"),
    "comments.ex": (
        """defmodule Page do
  def a,
    do: 1
  # About b.
  def b, do: 2

  @doc "A button."
  attr :label, :string

  slot :inner_block

  def button(assigns), do: 3
end
""",
        "Page:1-13 Page.a:2-3 Page.b:4-5 Page.button:7-12",
    ),
    "recent.kt": (
        """@Preview(name = "small :)")
@Composable
private fun Small() {
    Text("a")
}

class Pets {
    /** Feeds. */
    context(log: Logger)
    fun feed() { }
    val price = $$"${ or $5"
    val symbol = "two $$"
    fun size(pet: Pet) = when (pet) {
        "what if not" -> 0
        is Cat if pet.toys.any { it.big } -> 1
        else -> 2
    }
    fun walk() {
        go(object : Callback {
            override fun done() { }
        })
    }
}

fun last() { }
""",
        "Small:1-5 Pets:7-23 Pets.feed:8-10 Pets.price:11-11 Pets.symbol:12-12 Pets.size:13-17 Pets.walk:18-22 "
        "Pets.walk.done:20-20 last:25-25",
    ),
    "module.cppm": (
        """export module shapes;
export namespace geo {
int twice(int x) { return 2 * x; }
}
// Doc.
export template <class T> T same(T x) { return x; }
export {
struct Point { int x; };
}
""",
        "geo:2-4 geo.twice:3-3 same:5-6 Point:8-8",
    ),
    "macros.cpp": (
        """class Cache : public QObject {
  Q_OBJECT
 public:
  explicit Cache(int size = 0);
  UPROPERTY(EditAnywhere)
  int size;
  int hits ABSL_GUARDED_BY(mu_);
  void Clear() ABSL_LOCKS_EXCLUDED(mu_);
  operator bool() const { return true; }
  friend void swap(Cache a, Cache b) {}
};
void Cache::Insert(int k) ABSL_LOCKS_EXCLUDED(mu_) {
}
int Cache::Get(int k) const
    REQUIRES(a) NO_ANALYSIS {
}
#if defined(SLOW)
    TEST_F(CacheTest, Evicts) {
    }
#endif
TEST_CASE("keeps the newest", "[cache]") {
}
BOOST_AUTO_TEST_CASE(grows) {
}
""",
        "Cache:1-11 Cache.Cache:4-4 Cache.Clear:8-8 Cache.operator bool:9-9 Cache.swap:10-10 Cache.Insert:12-13 "
        "Cache.Get:14-16 CacheTest.Evicts:18-19 keeps the newest:21-22 grows:23-24",
    ),
    "Nested.java": (
        """class A {
  void sort() {
    use(new Order<B>(size()) {
      public int compare(@Named("b") B b) throws E { return 1; }
    });
  }
}
""",
        "A:1-7 A.sort:2-6 A.sort.compare:4-4",
    ),
    "nested.cs": ("class A {\n  void B() {\n    int C() => 1;\n  }\n}\n", "A:1-5 A.B:2-4 A.B.C:3-3"),
    "nested.swift": ("func a() {\n  func b() {}\n}\n", "a:1-3 a.b:2-2"),
    "nested.go": ("package a\nfunc b() {\n\ttype key struct{}\n}\n", "b:2-4 b.key:3-3"),
    "handler.ts": ("export default async function (request) {\n  return 1;\n}\n", "default:1-3"),
    "route.ts": ("export default defineEventHandler(async (event) => {\n  const a = 1;\n});\n", "default:1-3"),
    "row.tsx": ("export default memo(function Row() { return <b />; });\n", "Row:1-1"),
    "controller.js": ("export default class extends Base {\n  connect() {}\n}\n", "default:1-3 default.connect:2-2"),
    "exports.js": (
        "exports.create = guarded(async () => {});\nexports.fs = require('fs');\nmodule.exports = function use() {};\n",
        "create:1-1 use:3-3",
    ),
}
