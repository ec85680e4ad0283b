%!shared T, P, corners
%! P = [0 0 0; 1 0 0; 1 1 0; 0 1 0; 0 0 1; 1 0 1; 1 1 1; 0 1 1] .* [1 2 3] + [10 20 30];
%! T = [1 3 2; 1 4 3; 5 6 7; 5 7 8; 1 2 6; 1 6 5; 2 3 7; 2 7 6; 3 4 8; 3 8 7; 4 1 5; 4 5 8];
%! corners = [P(T(:, 1), :), P(T(:, 2), :), P(T(:, 3), :)];

%!test  # A box's properties.
%! [v, info, each] = ridge.volume(T, P, 'Density', 2);
%! assert([v, info.mass, info.area, info.triangles, info.signed_sum], [6 12 22 12 6], 1e-12);
%! assert(info.closed && info.oriented);
%! assert(info.bounds, [10 20 30; 11 22 33]);
%! assert(info.centroid, [10.5 21 31.5], 1e-12);
%! assert(info.inertia, diag([13 10 5]), 1e-12);
%! assert(each, dot(corners(:, 1:3), cross(corners(:, 4:6), corners(:, 7:9)), 2) / 6, 1e-12);

%!test  # Every form of a mesh.
%! for mesh = {{uint8(T), single(P)}, {T, int32(P)}, {struct('faces', T, 'vertices', P)}, ...
%!             {struct('Faces', T, 'Vertices', P)}, {corners}, {reshape(P(T, :), [], 3, 3)}}
%!   assert(ridge.volume(mesh{1}{:}, 'Scale', 10), 6000, 1e-9);
%! end

%!test  # Bodies.
%! [v, info] = ridge.volume([fliplr(T); T + 8], [P; 2 * P]);
%! assert([v, info.bodies.volume, info.bodies.first_triangle], [54, 6 48, 1 13], 1e-12);
%! assert([info.bodies.inside_out, info.bodies.overlaps], [1 0, 0 0]);
%! assert(info.bodies(1).bounds, [10 20 30; 11 22 33]);
%! assert(ridge.volume(fliplr(T), P, 'Signed', true), -6, 1e-12);
%! [v, info] = ridge.volume([T; T + 8], [P; P + 0.5]);
%! assert([v, info.bodies.overlaps], [NaN, 2 1]);

%!warning <overlap>
%! assert(ridge.volume([T; T], P), NaN);

%!test  # The origin and the form of each.
%! [~, ~, each] = ridge.volume(T, P, 'Origin', single([10.5 21 31.5]), 'EachAs', 'determinant');
%! assert(each, repmat(3, 12, 1));

%!test  # Tetrahedra.
%! points = [P; [10 20 30] + rand(20, 3) .* [1 2 3]];
%! [v, ~, each] = ridge.volume(delaunayn(points), points, 'EachAs', 'absolute');
%! assert([v, sum(each)], [6 6], 1e-12);

%!warning id=ridge:noVolume
%! assert(ridge.volume(T(2:end, :), P), NaN);

%!test  # Repair.
%! broken = corners;
%! broken(1, :) = corners(1, [1:3, 7:9, 4:6]);
%! broken(end, 1) += 1e-9;
%! [v, info] = ridge.volume(broken);
%! assert([v, info.closed, info.oriented], [NaN 0 0]);
%! assert(ridge.volume(broken, 'Weld', 1e-6, 'Reorient', true), 6, 1e-12);
